"""The baseline: a TF-IDF classifier, timed alone."""

import time

from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union


def fit_tf_idf(train):
    features = make_union(
        TfidfVectorizer(ngram_range=(1, 2), min_df=2),
        TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), min_df=2),
    )
    model = make_pipeline(features, LogisticRegression())
    return model.fit([post.text for post in train], [post.adr for post in train])


def measure_tf_idf(model, texts):
    """Return posts per CPU-second."""
    start = time.process_time()
    model.predict_proba(texts)
    return len(texts) / (time.process_time() - start)
