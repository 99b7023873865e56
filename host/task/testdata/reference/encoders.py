"""The families, heads and options of encoders that no checkpoint on the hub stands for."""

import torch
import transformers as tf
from seeded import IDS, SIZES, save, shaken, tokenizer
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer import modules

import cases

TEXT = {**IDS, **SIZES, "max_position_embeddings": 402}
FAMILIES = {
    "Bert": {"hidden_act": "gelu_new"},
    "DistilBert": {"hidden_dim": 48, "activation": "relu", "sinusoidal_pos_embds": True},
    "Roberta": {"type_vocab_size": 1},
    "XLMRoberta": {"hidden_act": "silu", "layer_norm_eps": 1e-3},
    "MPNet": {},
    "ModernBert": {"local_attention": 8, "cls_token_id": 0, "sep_token_id": 2},
}
HEADS = {
    "Model": (cases.embed, []),
    "ForSequenceClassification": (cases.classify, ["bad", "fair", "good"]),
    "ForTokenClassification": (cases.entities, ["O", "B-PER", "I-PER", "I-LOC"]),
    "ForQuestionAnswering": (cases.answer, []),
}
MODES = ("cls", "max", "mean", "mean_sqrt_len_tokens", "weightedmean", "lasttoken")


def text_model(folder, name, model_class, labels=(), **config):
    if labels:
        config["id2label"] = dict(enumerate(labels))
        config["label2id"] = {label: i for i, label in enumerate(labels)}
    return folder, name, save(folder, name, model_class, tokenizer(), **TEXT | config)


def texts(folder):
    for family, config in FAMILIES.items():
        for head, (case, labels) in HEADS.items():
            case(*text_model(folder, family + head, getattr(tf, family + head), labels, **config))
    cases.embed(*text_model(folder, "shards", tf.BertModel, dtype=torch.bfloat16, shard="20KB"))
    cases.embed(*text_model(folder, "float16", tf.BertModel, dtype=torch.float16))

    classifier = tf.RobertaForSequenceClassification
    cases.rerank(*text_model(folder, "reranker", classifier, ["LABEL_0"]))
    for problem in ["multi_label_classification", "regression"]:
        cases.classify(*text_model(folder, problem, classifier, "ab", problem_type=problem))
    *_, nli = text_model(folder, "nli", classifier, ["contradiction", "neutral", "entailment"])
    cases.zero_shot(folder, "zero-shot", nli)
    cases.zero_shot(folder, "zero-shots", nli, multi_label=True, hypothesis_template="On {}!")

    biases = dict.fromkeys(["norm_bias", "attention_bias", "mlp_bias", "classifier_bias"], True)
    config = FAMILIES["ModernBert"] | biases | {"classifier_pooling": "mean"}
    modern = tf.ModernBertForSequenceClassification
    cases.classify(*text_model(folder, "ModernBert-biases", modern, "ab", **config))


def stacks(folder):
    for include_prompt in [True, False]:
        name, width = f"stack-{include_prompt}", 32 * len(MODES)
        stack = [
            modules.Transformer(str(folder / "BertModel"), max_seq_length=60),
            modules.Pooling(32, pooling_mode=MODES, include_prompt=include_prompt),
            shaken(modules.Dense(width, 20)),
            shaken(modules.Dense(20, 12, bias=False, activation_function=torch.nn.Identity())),
            shaken(modules.LayerNorm(12)),
            modules.Normalize(),
        ]
        prompts = {"query": "Ships: ", "document": "The joiner "}
        model = SentenceTransformer(modules=stack, prompts=prompts, default_prompt_name="document")
        model.save(str(folder / name), create_model_card=False)
        cases.embed(folder, name, folder / name)
        cases.embed(folder, f"{name}-query", folder / name, prompt_name="query")


class Hidden(torch.nn.Module):
    def __init__(self, model):
        super().__init__()
        self.model = model

    def forward(self, ids, mask):
        return self.model(input_ids=ids, attention_mask=mask).last_hidden_state


def exported(folder):
    """ELECTRA stands for the families that run from their ONNX files."""
    _, name, path = text_model(folder, "exported", tf.ElectraModel, embedding_size=16)
    inputs = dict(tokenizer()(["a cat", "a mat"], padding=True, return_tensors="pt"))
    torch.onnx.export(
        Hidden(tf.ElectraModel.from_pretrained(path, attn_implementation="eager")).eval(),
        tuple(inputs.values()),
        path / "model.onnx",
        input_names=list(inputs),
        output_names=["last_hidden_state"],
        dynamic_axes={port: {0: "rows", 1: "tokens"} for port in inputs},
        dynamo=False,
    )
    cases.embed(folder, name, path)


def pictures(folder):
    square = tf.ViTImageProcessorPil(size={"height": 32, "width": 32})
    crop = {"size": {"shortest_edge": 46}, "crop_size": {"height": 42, "width": 42}}
    vision = {**SIZES, "image_size": 32, "patch_size": 8}
    resnet = {"embedding_size": 8, "hidden_sizes": [16, 32], "depths": [2, 1]}
    convnext = tf.ConvNextImageProcessorPil(size={"shortest_edge": 40})
    for name, family, processor, config in [
        ("vit", "ViT", square, vision | {"qkv_bias": False}),
        ("dinov2", "Dinov2", tf.BitImageProcessorPil(**crop), vision | {"patch_size": 7}),
        ("swiglu", "Dinov2", square, vision | {"use_swiglu_ffn": True}),
        ("basic", "ResNet", convnext, resnet | {"layer_type": "basic"}),
        ("bottleneck", "ResNet", square, resnet | {"downsample_in_bottleneck": True}),
    ]:
        path = save(folder, name, getattr(tf, family + "Model"), processor, **config)
        cases.embed_pictures(folder, name, path)
        name, model_class = f"{name}-labels", getattr(tf, family + "ForImageClassification")
        path = save(folder, name, model_class, processor, num_labels=5, **config)
        cases.classify_pictures(folder, name, path)


def clip(folder):
    processor = tf.CLIPImageProcessorPil(size={"shortest_edge": 32}, crop_size=32)
    text = TEXT | {"eos_token_id": 2}
    vision = {**SIZES, "image_size": 32, "patch_size": 8}
    config = {"text_config": text, "vision_config": vision, "projection_dim": 12}
    path = save(folder, "clip", tf.CLIPModel, tokenizer(), processor, **config)
    model, paths = tf.CLIPModel.from_pretrained(path), cases.pictures(folder)
    labels = ["a cat", "Ships", "the harbour at dawn"]
    sentences = [f"This is a photo of {label}." for label in labels]
    tokens = tokenizer()(sentences, padding=True, return_tensors="pt")
    pixels = processor(cases.opened(paths), return_tensors="pt")
    for port, rows, vectors in [
        ("text", sentences, model.get_text_features(**tokens).pooler_output),
        ("image", paths, model.get_image_features(**pixels).pooler_output),
    ]:
        cases.write(folder, f"clip-{port}", path, "", {port: rows}, {"embedding": vectors})
    scores = model(**tokens, **pixels).logits_per_image.softmax(-1)
    inputs = {"image": paths, "labels": labels}
    cases.write(folder, "clip-zero-shot", path, "zero-shot", inputs, {"scores": scores})


def write(folder):
    for group in [texts, stacks, exported, pictures, clip]:
        group(folder)
