site_name: apmeter
site_description: Exact, fast precision, recall, AP and mAP for object detectors
site_dir: build/site
use_directory_urls: false
extra_css: [site.css]

nav:
  - Getting started: index.md
  - Understanding mAP: understanding-map.md
  - 理解 mAP: understanding-map.zh-CN.md
  - troubleshooting.md
  - Reading your files:
      - formats.md
      - formats-yolo.md
      - formats-tools.md
      - formats-tables.md
      - formats-json.md
      - formats-rows.md
      - joining.md
      - geometries.md
  - Benchmarks:
      - protocols.md
      - coco.md
      - voc.md
      - ultralytics.md
      - open-images.md
      - dota.md
      - people-and-drones.md
      - driving.md
      - nuscenes.md
      - reconcile.md
      - custom-rules.md
  - Improving a model:
      - analysis.md
      - viewer.md
      - pictures.md
      - thresholds.md
      - slices.md
      - measures.md
      - comparing.md
      - gate.md
      - output.md
  - Training and scale:
      - training.md
      - frameworks.md
      - migration.md
      - cluster.md
  - Reference:
      - cli.md
      - api.md
      - reference.md
      - performance.md
      - architecture.md

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false  # so that the site fetches nothing
  features: [content.code.copy, navigation.footer, search.highlight]

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true
      slugify: !!python/object/apply:pymdownx.slugs.slugify {kwds: {case: lower}}  # GitHub's anchors

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            allow_inspection: false  # read the source, so that nothing need be compiled
            filters: ["!^_"]
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_heading: true
            show_source: false
            heading_level: 3
            docstring_section_style: list
            docstring_options: {warn_missing_types: false}
