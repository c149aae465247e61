"""Drug and reaction names, and the matchers that find them in a post. Imports no torch."""

lazy from adrwatch_models.lexicon.lexicon import Lexicon

__all__ = ["Lexicon"]
