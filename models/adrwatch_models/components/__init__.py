"""The detector's processing steps. Each sets its own `Document` fields for a batch."""

from collections.abc import Callable

from adrwatch_models.document import Document

#: Annotates documents in place, and returns those that the next component must process.
type Component = Callable[[list[Document]], list[Document]]
