from advice_ledger import Ledger, describe_divergence
from advice_ledger.ledger.demo import fill_demo


def test_the_figures_that_the_demo_prints_are_those_of_its_ledger(sqlite_url):
    with Ledger.open(sqlite_url) as ledger:
        story = " ".join(fill_demo(ledger))

        assert describe_divergence(ledger.divergence()) in story
