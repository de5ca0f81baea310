import numpy as np
import pytest
from framework_cases import run_recipe

import apmeter

torch = pytest.importorskip("torch")
transformers = pytest.importorskip("transformers")
pytest.importorskip("accelerate")
pytest.importorskip("torchvision")

from PIL import Image  # noqa: E402

from apmeter.integrations.transformers import compute_metrics  # noqa: E402

CLASSES = {0: "cat", 1: "dog"}
IMAGES = 10


@pytest.fixture(scope="module")
def processor():
    return transformers.YolosImageProcessor(size={"height": 32, "width": 32})


@pytest.fixture(scope="module")
def model():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_hidden_layers": 1, "num_attention_heads": 1}
    config = transformers.YolosConfig(
        image_size=[32, 32], num_detection_tokens=12, id2label=CLASSES, initializer_range=0.3, **sizes
    )
    model = transformers.YolosForObjectDetection(config).eval().requires_grad_(False)
    torch.nn.init.normal_(model.vit.embeddings.detection_tokens, std=3)
    return model


@pytest.fixture(scope="module")
def scene(model, processor):
    """Pictures, their truth (up to six of the model's own boxes, shrunk), and the result to expect."""
    pictures, truth, found = [], [], []
    for number in range(IMAGES):
        pixels = np.random.default_rng(number).integers(0, 256, (40 + 20 * number, 200, 3), np.uint8)
        pictures.append(Image.fromarray(pixels))
        outputs = model(**processor(pictures[-1], return_tensors="pt"))
        found += processor.post_process_object_detection(outputs, 0.0, [pixels.shape[:2]])
        boxes = found[-1]["boxes"].double().clip(min=0).minimum(torch.tensor(pictures[-1].size * 2))
        boxes[:, 2:] = (boxes[:, 2:] - boxes[:, :2]) * 0.93
        count = (number + 5) % 7 if number < 8 else 6
        truth.append({"bbox": boxes[:count].tolist(), "category": found[-1]["labels"][:count].tolist()})
    targets = [{"boxes": each["bbox"], "labels": each["category"]} for each in truth]
    expected = apmeter.evaluate(targets, found, truth_box_format="xywh", classes=CLASSES, as_is=True)
    assert 0.05 < expected.map < 1
    return pictures, truth, expected


@pytest.fixture(scope="module")
def samples(scene, processor):
    def sample(picture, objects):
        records = [
            {"bbox": box, "category_id": label, "area": 1}
            for box, label in zip(*objects.values(), strict=True)
        ]
        encoded = processor(picture, {"image_id": 0, "annotations": records}, return_tensors="pt")
        return {"pixel_values": encoded["pixel_values"][0], "labels": encoded["labels"][0]}

    return list(map(sample, *scene[:2]))


def collate(batch):
    return {
        "pixel_values": torch.stack([each["pixel_values"] for each in batch]),
        "labels": [each["labels"] for each in batch],
    }


def arguments(folder, size=4, **more):
    return transformers.TrainingArguments(
        folder, per_device_eval_batch_size=size, use_cpu=True, disable_tqdm=True, report_to="none", **more
    )


def assert_figures(figures, expected):
    assert {name: figures[name] for name in expected} == pytest.approx(expected, abs=1e-6)


MODES = [{}, {"eval_do_concat_batches": False}, {"batch_eval_metrics": True}, {"eval_accumulation_steps": 1}]


@pytest.mark.parametrize("size", [3, 4])
@pytest.mark.parametrize("mode", MODES, ids=str)
def test_the_recipe_in_every_mode_and_epoch(mode, size, model, processor, samples, scene, tmp_path):
    names = {"model": model, "processor": processor, "dataset": samples, "collate": collate}
    names = run_recipe("`Trainer`", arguments=arguments(tmp_path, size, **mode), **names)
    for figures in (names["figures"], names["trainer"].evaluate()):
        assert_figures(figures, scene[2].flat("eval_", per_class=True))
    assert names["metrics"].result.image_count == IMAGES


@pytest.mark.parametrize("mode", MODES[1:3], ids=str)
def test_without_pack_it_scores_whole_labels_and_refuses_cut_ones(
    mode, model, processor, samples, scene, tmp_path
):
    metrics = compute_metrics(processor, f1=True)

    def evaluate(size, **mode):
        settings = arguments(tmp_path, size, **mode)
        return transformers.Trainer(
            model, settings, collate, eval_dataset=samples, compute_metrics=metrics
        ).evaluate()

    for size in (3, 4):
        with pytest.raises(apmeter.InputError, match="cuts each image's labels"):
            evaluate(size, **mode)
    with pytest.raises(apmeter.InputError, match="joined the labels"):
        evaluate(5)
    assert_figures(evaluate(5, **mode), scene[2].flat("eval_", f1=True))


def test_the_recipe_for_a_data_set(model, processor, scene):
    datasets = pytest.importorskip("datasets")
    dataset = datasets.Dataset.from_dict({"image": scene[0], "objects": scene[1]})
    result = run_recipe("A `Dataset` as the truth", model=model, processor=processor, dataset=dataset)[
        "result"
    ]
    assert result.map == scene[2].map


def test_text_labels_of_a_zero_shot_processor():
    logits = torch.tensor([[[5.0, -5], [-5, 4]]] * 2)
    boxes = torch.tensor([[[0.2, 0.2, 0.2, 0.2], [0.7, 0.7, 0.2, 0.2]]] * 2)
    outputs = transformers.models.owlvit.modeling_owlvit.OwlViTObjectDetectionOutput(
        logits=logits, pred_boxes=boxes
    )
    processor = transformers.OwlViTProcessor.__new__(
        transformers.OwlViTProcessor
    )  # It needs no tokeniser here.
    processor.image_processor = transformers.OwlViTImageProcessor()
    prompts = [["cat", "dog"], ["dog", "bird"]]
    found = processor.post_process_grounded_object_detection(outputs, 0.1, [(100, 100)] * 2, prompts)
    truth = [{"boxes": [[10, 10, 30, 30], [60, 60, 80, 80]], "labels": names} for names in prompts]
    assert apmeter.evaluate(truth, found, "voc12").map == 1
