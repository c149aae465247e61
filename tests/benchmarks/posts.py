"""The posts that are timed: real text that no model was trained on, with none repeated."""

import random
from functools import cached_property

from adrwatch_models.lexicon.drug_matcher import DrugMatcher
from adrwatch_models.text.tokenizer import tokenize_text
from adrwatch_models.training.labelled_posts import add_model_labels, read_labelled_posts


class Posts:
    def __init__(self, data):
        self.data = data
        self._drugs = DrugMatcher()

    @cached_property
    def tweets(self):
        """Each names a drug."""
        return _shuffle_posts(filter(self._has_drug, self._read_recent("twitter")))[:30_000]

    @cached_property
    def reddit(self):
        return _shuffle_posts(self._read_recent("reddit"))[:8000]

    @cached_property
    def general(self):
        """One in a hundred names a drug."""
        posts = [post for post in self._read_distinct("background/*") if not self._has_drug(post)]
        return _shuffle_posts(posts + self.tweets[: len(posts) // 99])

    @cached_property
    def reviews(self):
        return self._read_recent("reviews")

    def generate_tweets(self, count):
        """More tweets than there are: each joins the halves of two real ones."""
        generator = random.Random(0)
        words = [post["text"].split(" ") for post in self.tweets]
        posts = {}
        while len(posts) < count:
            first, second = generator.sample(words, 2)
            text = " ".join(first[: len(first) // 2] + second[len(second) // 2 :])
            if self._has_drug(post := {"id": f"joined-{len(posts)}", "text": text}):
                posts.setdefault(text, post)
        return list(posts.values())

    def _has_drug(self, post):
        return bool(self._drugs.find_mentions(tokenize_text(post["text"])))

    def _read_recent(self, name):
        return self._read_distinct(f"recent/{name}-unlabelled.jsonl.gz")

    def _read_distinct(self, pattern):
        """Exclude the posts that have bundled labels, which the networks were trained on."""
        posts = [p for path in sorted(self.data.glob(pattern)) for p in read_labelled_posts(path)]
        add_model_labels(posts)
        posts = {post.text: post for post in posts if not post.bundled}
        fields = "id", "text", "drug", "rating", "community"
        return [
            {name: value for name in fields if (value := getattr(post, name)) is not None}
            for post in posts.values()
        ]


def _shuffle_posts(posts):
    posts = list(posts)
    random.Random(0).shuffle(posts)
    return posts
