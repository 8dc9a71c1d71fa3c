"""How far an owner's lessons may go: what a person taught is final, and a guess needs a second one."""

from dataclasses import dataclass, replace

from golemcore.domain.model.skills import Search
from golemcore.domain.ports.embedding import Vectors
from golemcore.routing.profiles import Profile, Table
from golemcore.routing.scoring import rank
from golemcore.routing.space import Space

SAME_SUBJECT, SAME_MESSAGE = 0.5, 0.97


@dataclass(frozen=True)
class Layers:
    space: Space
    library: Table
    taught: Table | None
    guessed: Table | None

    def search(self, text: str, query: Vectors) -> Search:
        query = self.space.level(query)
        search = self._rank(text, query, self.taught, self.guessed)
        for answer in (*(candidate.name for candidate in search.candidates), None):
            if (taught := _profile(self.taught, answer)) and taught.was_taught(query[0], SAME_MESSAGE):
                return _settled(search, answer)
        if not (search.sure and self.guessed):
            return search
        if (guessed := _profile(self.guessed, search.skill)) and guessed.guesses_within(query[0], SAME_SUBJECT) > 1:
            return search
        # The classifier never checks a sure search, so one wrong guess would stay for good.
        unguessed = self._rank(text, query, self.taught)
        return replace(search, sure=unguessed.sure and unguessed.skill == search.skill)

    def _rank(self, text: str, query: Vectors, *overlays: Table | None) -> Search:
        return rank(text, query, self.library, [table for table in overlays if table])


def _profile(table: Table | None, answer: str | None) -> Profile | None:
    return table.profiles[table.rows[answer]] if table and answer in table.rows else None


def _settled(search: Search, answer: str | None) -> Search:
    top = search.candidates[0].score
    first = [replace(candidate, score=top) for candidate in search.candidates if candidate.name == answer]
    return Search((*first, *(other for other in search.candidates if other.name != answer)), answer, sure=True)
