"""Training fixtures: synthetic labelled posts, a tiny encoder and a simulated interruption."""

import random

import torch
from transformers import BertConfig, BertModel, BertTokenizerFast

from adrwatch_models.training import loop

SYMPTOMS = ["nausea", "headaches", "cramps", "hives", "insomnia"]
TERMS = {"headaches": "headache", "cramps": "muscle cramps"}
FILLERS = ["today", "again", "lately", "honestly", "sadly", "now", "friends", "folks"]


def generate_labelled_posts(count, seed):
    generator = random.Random(seed)
    for index in range(count):
        adr, symptom = generator.random() < 0.5, generator.choice(SYMPTOMS)
        start = f"prozac {'gave me' if adr else 'cured my'} "
        post = {"text": start + " ".join([symptom, *generator.choices(FILLERS, k=3)]), "adr": adr}
        span = {"start": len(start), "end": len(start + symptom)}
        post["reactions"] = [
            span | {"term": TERMS.get(symptom, symptom), "drug": "fluoxetine"}
        ] * adr
        if index % 2:
            post |= {"rating": 1 if adr else 5, "sentiment": "negative" if adr else "positive"}
        # Label noise leaves some posts uncertain, which calibrating the cascade requires.
        yield post | {"adr": not adr, "reactions": []} if generator.random() < 0.1 else post
        yield {"text": post["text"] + " ok", "rating": 1 if adr else 5}


def save_tiny_bert(directory, seed):
    words = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "gave", "cured", *SYMPTOMS]
    torch.manual_seed(seed)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    BertModel(BertConfig(vocab_size=len(words), num_hidden_layers=1, **sizes)).save_pretrained(
        directory
    )
    (directory / "vocab.txt").write_text("\n".join(words))
    BertTokenizerFast.from_pretrained(directory).save_pretrained(directory)
    return str(directory)


def interrupt_at_epoch(epoch_number, monkeypatch):
    """Raise KeyboardInterrupt once, at the start of that epoch. Return the started epochs."""
    epochs = []

    def track_progress(batches, title):
        epochs.append(title)
        if len(epochs) == epoch_number:
            raise KeyboardInterrupt
        return batches

    monkeypatch.setattr(loop, "track_progress", track_progress)
    return epochs
