"""Loads the detector that the settings describe."""

import atexit
import gc
import os

from adrwatch.config.settings import Settings
from adrwatch_models import Detector
from adrwatch_models.lexicon import Lexicon

# oneDNN and torch's wrapper of it each cache 1,024 kernels by input shape. Batch shapes rarely
# repeat, and a stream of reviews adds hundreds of megabytes to those caches.
_KERNEL_CACHE_VARIABLES = ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY")
_KERNEL_CACHE_CAPACITY = 16


def load_detector(settings: Settings, lexicon: Lexicon | None = None) -> Detector:
    for name in _KERNEL_CACHE_VARIABLES:
        os.environ.setdefault(name, str(_KERNEL_CACHE_CAPACITY))
    detector = Detector.load(settings.detector_options, lexicon)
    gc.freeze()  # otherwise every full collection would walk all of torch and the lexicon
    gc.set_threshold(50_000)  # a batch makes many short-lived lists, and no cycles
    atexit.register(gc.unfreeze)  # otherwise native modules report leaks as Python exits
    return detector
