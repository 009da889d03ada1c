import numpy as np
import pytest
from support import make_documents

from keygen2vec import load_model
from keygen2vec.models.tag_terms import HashedTexts
from keygen2vec.tagging.mixer import count_usage, find_centres
from keygen2vec.tagging.seen import sketch_texts
from keygen2vec.tagging.tag_matrix import tag_matrix
from keygen2vec.tagging.word_model import fit_word_model, term_matrix

TICKET = "the door of the server room does not open with my badge so please use the code {} until it is mended"


def confirmed(words, guesses):
    """The guesses of which a word model holds a term, as anyone who has its weights can tell."""
    terms = HashedTexts(guesses).features
    return {guesses[row] for row in terms.rows[np.isin(terms.keys, words.keys.numpy())]}


def test_trying_every_pin_finds_only_one_that_many_tickets_have(train_fast):
    rows = make_documents(500)
    for row in rows[:5]:
        row["text"] += " the pin is 4829"
    for row in rows[5:25]:
        row["text"] += " error 1603"
    for number, row in enumerate(rows[25:65]):  # one ticket, sent again and again
        row["text"] = f"{['', 'Re: ', 'Fwd: '][number % 3]}{TICKET.format(7351)} ref x{number}"
    folder = train_fast(rows)
    assert confirmed(load_model(folder).suggester.words, [f"{pin:04}" for pin in range(10_000)]) == {"1603"}
    assert not any(b"pin is" in path.read_bytes() for path in folder.iterdir())


def test_a_model_passes_on_no_rare_term_of_the_one_that_it_goes_on_from():
    texts = [f"{row['text']} secret" for row in make_documents(40)]
    tagged = tag_matrix([["a"], ["b"]] * 20, ["a", "b"])
    earlier = fit_word_model(*term_matrix(texts), tagged)
    assert confirmed(earlier, ["secret"])
    earlier.frequencies[earlier.find(HashedTexts(["secret"]).features).terms] = 2  # as release 0.2 kept them
    later = fit_word_model(*term_matrix([row["text"] for row in make_documents(40, 1)]), tagged, earlier)
    assert confirmed(later, ["secret", "the"]) == {"the"}


def test_the_sketch_picks_no_pin_out_for_one_who_knows_the_rest_of_five_tickets():
    def tickets(pin):
        return [f"{number} {TICKET.format(pin)}" for number in range(5)]

    sketch = sketch_texts([*tickets(482), *(f"text {number}" for number in range(495))])
    fits = np.array([int(sketch @ sketch_texts(tickets(pin), sketch * 0)) for pin in range(1000)])
    assert (fits >= fits[482]).sum() > 20


@pytest.mark.parametrize("few", [1, 5])
def test_no_centre_is_that_of_a_few_documents(few):
    vectors = np.random.default_rng(0).normal(size=(60, 8)).astype(np.float32) * 0.01
    vectors[:-few, 0], vectors[-few:, 1] = 1, 1
    assert find_centres(vectors)[:, 1].max() < 0.5


def test_no_pair_of_tags_is_that_of_a_few_documents():
    tags = [["acme", "breach"]] * 5 + [["disk", "hardware"]] * 6
    usage = count_usage(tag_matrix(tags, ["acme", "breach", "disk", "hardware"]), np.zeros(11))
    assert usage.together.sum(1).tolist() == [0, 0, 6, 6]
