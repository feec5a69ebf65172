def test_the_demo_fits_two_screens_and_its_figures_are_those_of_its_ledger(demo_file, demo_ledger):
    shown = demo_file.with_suffix(".txt").read_text()
    answers = demo_ledger.answers()

    assert sum(len(line) // 81 + 1 for line in shown.splitlines()) <= 2 * 24
    assert {each.finding for each in answers} > {"helps"}
    assert [each.title for each in answers if each.title not in shown] == []
    assert answers[0].describe() in " ".join(shown.split())
