"""Finds a place with Open-Meteo's geocoder, which takes a bare name or postcode and nothing around it."""

import re
import unicodedata
from collections.abc import Iterator, Sequence

from golemcore.adapters.outbound.web.client import Shape, WebClient
from golemcore.domain.ports.web import Place

LONGEST_NAME = 40
_SHORT_FORMS = (
    "AL Alabama,AK Alaska,AZ Arizona,AR Arkansas,CA California,CO Colorado,CT Connecticut,DE Delaware,FL Florida,"
    "DC District of Columbia,GA Georgia,HI Hawaii,ID Idaho,IL Illinois,IN Indiana,IA Iowa,KS Kansas,KY Kentucky,"
    "LA Louisiana,ME Maine,MD Maryland,MA Massachusetts,MI Michigan,MN Minnesota,MS Mississippi,MO Missouri,"
    "MT Montana,NE Nebraska,NV Nevada,NH New Hampshire,NJ New Jersey,NM New Mexico,NY New York,NC North Carolina,"
    "ND North Dakota,OH Ohio,OK Oklahoma,OR Oregon,PA Pennsylvania,RI Rhode Island,SC South Carolina,SD South Dakota,"
    "TN Tennessee,TX Texas,UT Utah,VT Vermont,VA Virginia,WA Washington,WV West Virginia,WI Wisconsin,WY Wyoming,"
    "AB Alberta,BC British Columbia,ON Ontario,QC Quebec,NSW New South Wales,"
    "UK United Kingdom,USA United States,UAE United Arab Emirates"
)
_SPELT_OUT = dict(entry.split(" ", 1) for entry in _SHORT_FORMS.lower().split(","))


class _Candidate(Shape):
    name: str
    latitude: float
    longitude: float
    admin1: str = ""
    admin2: str = ""
    country: str = ""
    country_code: str = ""

    def lies_in(self, area: str) -> bool:
        names = [_folded(name) for name in (self.admin1, self.admin2, self.country, self.country_code)]
        return area in names or _SPELT_OUT.get(area) in names

    def lies_near(self, area: str) -> bool:
        """Part of a name will do, as in "Netherlands" for "The Netherlands"."""
        return self.lies_in(area) or f" {area} " in f" {_folded(f'{self.admin1} {self.admin2} {self.country}')} "


class _Candidates(Shape):
    results: Sequence[_Candidate] = ()


async def locate(web: WebClient, geocoder: str, location: str) -> Place | None:
    for name, areas in _readings(location):
        answer = await web.ask("Open-Meteo", geocoder, query={"name": name, "count": 100 if areas else 1})
        candidates = answer.read(_Candidates).results
        for fits in (_Candidate.lies_in, _Candidate.lies_near):
            for found in candidates:
                if all(fits(found, _folded(area)) for area in areas):
                    names = dict.fromkeys(map(_plain, (found.name, found.admin1, found.country)))
                    return Place(", ".join(filter(None, names)), found.latitude, found.longitude)
    return None


def _readings(location: str) -> Iterator[tuple[str, list[str]]]:
    """Ways to split it into a name and the areas around that. People also leave the comma out."""
    name, *areas = (part.strip() for part in location.split(","))
    words, areas = name.split(), list(filter(None, areas))
    yield name, areas
    for last in range(1, min(len(words), 3)):
        yield " ".join(words[:-last]), [" ".join(words[-last:]), *areas]


def _folded(name: str) -> str:
    bare = (sign for sign in unicodedata.normalize("NFKD", name) if sign != "." and not unicodedata.combining(sign))
    return " ".join(re.findall(r"\w+", "".join(bare).casefold()))


def _plain(name: str) -> str:
    """Anyone can edit the gazetteer behind the geocoder, so a name has no room for a link, markup or a speech."""
    return " ".join(re.findall(r"[\w'’-]+", unicodedata.normalize("NFC", name)))[:LONGEST_NAME].rstrip()
