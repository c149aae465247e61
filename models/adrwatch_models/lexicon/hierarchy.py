"""The groups of reaction terms and the classes of drugs."""

from collections import defaultdict

from adrwatch_models.lexicon.files import read_word_lists


class Hierarchy:
    """A two-level, many-to-many relation, read from a lexicon file of `parent: member, member`."""

    def __init__(self, file_name: str) -> None:
        self.members_by_parent = {
            parent: tuple(members) for parent, members in read_word_lists(file_name).items()
        }
        parents_by_member = defaultdict(list)
        for parent, members in sorted(self.members_by_parent.items()):
            for member in members:
                parents_by_member[member].append(parent)
        self._parents_by_member = {name: tuple(each) for name, each in parents_by_member.items()}

    def get_members(self, parent: str) -> tuple[str, ...]:
        return self.members_by_parent.get(parent, ())

    def get_parents(self, member: str) -> tuple[str, ...]:
        return self._parents_by_member.get(member, ())
