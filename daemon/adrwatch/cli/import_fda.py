"""`adrwatch import-fda`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

lazy from adrwatch_models.lexicon.watchlist import convert_fda_products


def import_fda_products(
    products: Annotated[
        Path,
        Argument(exists=True, dir_okay=False, help="Products.txt from Drugs@FDA's data files."),
    ],
) -> None:
    """Print a watchlist of the products in Drugs@FDA that are not in the lexicon.

    A name that is also an ordinary word is marked `?`, and so counts only in a medical context.
    """

    print(convert_fda_products(products), end="")
