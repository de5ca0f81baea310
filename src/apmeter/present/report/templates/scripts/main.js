import { setUpClasses } from "page/classes.js";
import { setUpControls } from "page/controls.js";
import { setUpCurve } from "page/curve.js";
import { setUpGallery } from "page/gallery.js";
import { setUpLightbox } from "page/lightbox.js";
import { overview } from "page/overview.js";
import { setUpSections } from "page/sections.js";

// The server answers in the order in which it is asked, and the examples matter most.
setUpGallery();
if (overview.has_shapes) setUpLightbox();
setUpControls();
setUpClasses();
setUpCurve();
setUpSections();
document.body.removeAttribute("aria-busy");
