"""Decides which of a flagged post's drugs are suspect."""

from adrwatch_models.document import Document


def link_drugs(documents: list[Document]) -> list[Document]:
    """Set `suspect_drugs`: those linked to a span or, with no span, a post's only drug."""
    for document in documents:
        if not document.adr:
            continue
        if document.spans:
            products = {span.drug for span in document.spans}
        else:
            products = {drug.ingredients for drug in document.drugs}
            products = products if len(products) == 1 else set()
        document.suspect_drugs = {name for ingredients in products for name in ingredients}
    return documents
