"""The words and topics of the simulated forum."""

from collections.abc import Iterator
from itertools import count, islice, product

import numpy as np
from sklearn.feature_extraction.text import ENGLISH_STOP_WORDS

# Within a theme, the commonest words come first.
_THEMES = {
    "cooking": """recipe oven flour butter garlic bake sauce dough onion salt pan simmer sugar bread
        pepper roast yeast pasta soup knife cheese lemon rice broth skillet vinegar dinner spice
        noodles crust honey whisk chicken gravy pastry stew ginger cream batter grill marinade
        cinnamon salad knead mustard dessert curry boil flavour lentils caramel kitchen spatula
        risotto pancake saucepan nutmeg leftovers dumpling custard""",
    "cycling": """bike ride wheel chain tyre brake saddle pedal gear helmet frame climb lane commute
        gravel spoke puncture handlebar pump cassette derailleur sprint cadence fork rim pannier
        descent crank tube cyclist peloton mudguard hub shifter jersey trail cleats axle bearing
        touring headwind valve tandem sprocket uphill bell rack mileage gloves cog velodrome
        kickstand towpath freewheel seatpost tread reflector downhill lycra bicycle""",
    "gardening": """garden soil seeds plant compost roots leaves tomato weeds prune flower mulch
        seedling shade bloom lawn greenhouse harvest hedge rose bulbs frost slugs shrub spade
        fertiliser sow pot aphids trellis fern orchard tulip clay perennial vine hose cuttings
        lavender rake bees moss sapling trowel petals germinate allotment ivy manure pollen
        daffodil worms dahlia blossom drainage wheelbarrow thorns clover peat nettles""",
    "astronomy": """telescope star planet orbit galaxy moon sky comet nebula eclipse mars jupiter
        lens saturn gravity solar meteor asteroid eyepiece rocket venus crater universe satellite
        cluster supernova observatory constellation aperture lunar horizon probe quasar neptune
        dwarf aurora cosmic pulsar orion magnitude spectrum zenith equinox binoculars redshift
        astronaut pluto sunspot transit andromeda exoplanet parallax corona solstice photon
        twilight uranus stellar infrared tripod""",
    "music": """guitar song chord album band melody piano drums rhythm bass concert lyrics singer
        tempo jazz tune violin chorus amplifier scale harmony vinyl riff studio solo octave blues
        orchestra verse strings choir trumpet gig cello acoustic fret ballad rehearsal microphone
        symphony flute composer saxophone playlist encore banjo opera pitch metronome sonata
        arpeggio vocals clarinet duet cymbal reggae ukulele soprano groove trombone""",
    "housing": """rent landlord flat mortgage lease tenant deposit house apartment loan agent
        property bedroom contract repairs neighbour eviction buyer seller suburb roof equity
        insurance boiler basement inspection zoning utilities damp roommate listing renovation
        plumbing balcony survey deed furnished attic garage sublet appraisal escrow condo
        insulation lender bungalow arrears vacancy hallway refinance cottage realtor gutter
        freehold lodger duplex auction driveway radiator chimney""",
    "football": """goal match team league striker coach season penalty keeper referee defender
        midfield stadium fans score cup transfer tackle offside winger captain corner trophy
        derby header foul substitute kickoff squad tactics injury relegation champions dribble
        fixture halftime volley crossbar playoff formation whistle bench assist tournament
        equaliser rivals academy supporters linesman fullback dugout stoppage shootout boots
        qualifier touchline counterattack underdog mascot terraces""",
    "programming": """code bug function compiler python library error variable database server loop
        test array commit syntax debug script memory branch module query cache integer runtime
        refactor pointer merge algorithm terminal package exception thread parser kernel stack
        linux boolean deploy framework recursion editor binary socket repository callback schema
        iterator backend regex closure mutex bytecode linter patch tuple frontend hash queue
        compile debugger""",
}
_SHARED_WORDS = """good think really time people know thanks try year way question idea better
    problem advice agree maybe week point great"""
_WORDS_PER_TOPIC = 60
# Each topic's weight on its own words, on the shared ones, and on the whole vocabulary.
_OWN, _SHARED, _STRAY = 0.88, 0.10, 0.02


def make_topics(n_topics: int, n_words: int | None) -> tuple[np.ndarray, np.ndarray, list[str]]:
    """The sorted vocabulary, each topic's word probabilities, and the topics' names."""
    shared = _SHARED_WORDS.split()
    if n_words is None:
        n_words = n_topics * _WORDS_PER_TOPIC + len(shared)
    shared = shared[: min(n_words // 4, n_words - n_topics)]
    own_columns = np.array_split(np.arange(len(shared), n_words), n_topics)
    themes = [text.split() for text in _THEMES.values()] + [[]] * n_topics
    invented = _invent_words()
    words, names = list(shared), list(_THEMES)[:n_topics]
    topics = np.full((n_topics, n_words), _STRAY / n_words)
    topics[:, : len(shared)] += _SHARED * _zipf(len(shared))
    for topic, columns in enumerate(own_columns):
        own = themes[topic][: len(columns)]
        own += islice(invented, len(columns) - len(own))
        words += own
        topics[topic, columns] += _OWN * _zipf(len(columns))
        if topic >= len(_THEMES):
            names.append(own[0])
    vocabulary = np.array(words, dtype=object)
    order = np.argsort(vocabulary)
    return vocabulary[order], topics[:, order] / topics.sum(axis=1, keepdims=True), names


def _zipf(n_words: int) -> np.ndarray:
    weights = 1 / (np.arange(n_words) + 3)
    return weights / weights.sum()


def _invent_words() -> Iterator[str]:
    """Distinct pronounceable words, without end."""
    taken = ENGLISH_STOP_WORDS.union(_SHARED_WORDS.split(), *map(str.split, _THEMES.values()))
    syllables = ["".join(pair) for pair in product("bdfgklmnprstvz", "aeiou")]
    for length in count(3):
        n_possible = len(syllables) ** length
        for number in range(n_possible):
            # A prime stride visits every word once, and keeps neighbours from rhyming.
            code = (number + 1) * 104_729 % n_possible
            digits = (code // len(syllables) ** place % len(syllables) for place in range(length))
            if (word := "".join(syllables[digit] for digit in digits)) not in taken:
                yield word
