"""The chat model is a random one, so whatever is right here was worked out by code."""

import pytest

MINUTES = {
    "2025-02-03": "## Regatta\n\nThe regatta is on 10 May.\n\n## Jetty\n\nThe budget for the jetty is £4,000.\n\n"
    "## Quiz\n\nThe quiz is on 9 October.",
    "2025-03-03": "## Regatta\n\nBecause 10 May is a neap tide, it is moved to 24 May.\n\n## Jetty\n\n"
    "The council gave a grant of £700.",
    "2025-04-07": "## Jetty\n\nThe budget was raised from £4,000 to £4,600.\n\n## Quiz\n\nThe quiz is cancelled.",
}


@pytest.fixture
def club(workspace, write, tmp_path):
    for date, text in MINUTES.items():
        write(f"club/minutes-{date}.md", text)
    workspace.add(tmp_path / "club", lazy=True)
    return workspace


def opening(workspace, question):
    return workspace.ask(question, max_tokens=2).text.partition("\n")[0]


def test_the_newest_value_is_given_with_what_it_replaced(club):
    answer = club.ask("When is the regatta?")
    assert answer.text.startswith("24 May (as of 3 March 2025). That replaces 10 May (as of 3 February 2025).")
    assert answer.verdict == "supported" and answer.sources[0].path.endswith("03-03.md") and len(answer.sources) == 2
    assert opening(club, "What is the budget for the jetty?").startswith("£4,600 (as of 7 April 2025).")
    assert opening(club, "Is the regatta on 10 May?").startswith("No. It is 24 May")
    assert opening(club, "When is the quiz?").startswith("“The quiz is cancelled.”")


def test_an_older_value_is_given_to_whoever_asks_for_it(club):
    assert opening(club, "What was the original budget for the jetty?") == "£4,000 (as of 3 February 2025)."
    assert "£4,600" not in club.ask("What was the budget for the jetty in February?", max_tokens=2).text


def test_another_sum_under_the_same_heading_revises_nothing(club):
    assert "as of" not in opening(club, "How much was the grant for the jetty?")


def test_another_thing_s_price_revises_nothing(workspace, write):
    old = write("fair-2025-02-03.md", "## Fair\n\nRaffle tickets will sell for £2.")
    new = write("fair-2025-03-03.md", "## Fair\n\nStalls will be £12 rather than £10.")
    assert "£12" not in workspace.ask("How much are tickets for the fair?", old, new, max_tokens=2).text


def test_a_revision_without_a_figure_is_quoted(workspace, write):
    old = write("choir-2025-02-03.txt", "We rehearse in the chapel.")
    new = write("choir-2025-03-03.txt", "The chapel is being sold, so we now rehearse in the lifeboat station.")
    assert "lifeboat" in workspace.ask("Where do we rehearse?", old, new).text.partition("(as of")[0]


def test_an_invoice_to_another_client_revises_nothing(workspace, write, tmp_path):
    write("bills/invoice-2025-01-08.txt", "This invoice is to Pellam Books.\n\nThe amount due is £640.")
    write("bills/invoice-2025-02-19.txt", "This invoice is to Orchard Nursery.\n\nThe amount due is £900.")
    workspace.add(tmp_path / "bills", lazy=True)
    assert "£900" not in opening(workspace, "What is the amount due from Pellam Books?")


def test_a_later_mail_revises_an_earlier_one(workspace, write):
    def mail(name, day, body):
        return write(
            name, f"From: Dario <d@example.com>\nSubject: Kitchen\nDate: {day} Jan 2026 10:00 +0000\n\n{body}\n"
        )

    paths = mail("b.eml", 5, "The worktop costs £1,480."), mail("a.eml", 20, "The worktop now costs £1,690.")
    assert workspace.ask("What does the worktop cost?", *paths).text.startswith("£1,690 (as of 20 January 2026).")


def test_check_ticks_no_superseded_value(club, write, tmp_path):
    old = club.check("The budget for the jetty is £4,000.")
    assert old.verdict == "contradicted" and "£4,600" in old.claims[0].quote
    assert club.check("The quiz is on 9 October.").verdict == "unverified"
    assert club.check("The council gave a grant of £700.").verdict == "supported"

    for year, fee in ((2024, "£20"), (2025, "£26")):
        write(f"rules/{year}/rules.txt", f"Dogs stay outside the clubhouse. The locker fee is {fee}.")
    club.add(tmp_path / "rules", lazy=True)
    assert club.check("The locker fee is £20.").verdict == "contradicted"
    assert club.check("The locker fee is £26.").verdict == "supported"


def test_a_number_that_only_names_a_thing_is_revised_though_the_reply_quotes_the_old_one(helpers, workspace, write):
    def mail(name, day, body):
        return write(name, f"From: Ola <o@example.com>\nSubject: Fair\nDate: {day} Jan 2026 10:00 +0000\n\n{body}\n")

    old = "The fair is in the square. You have stall 12."
    paths = mail("a.eml", 5, old), mail("b.eml", 20, f"Your stall is now number 4.\n\n> {old}")
    assert "4 (as of 20 January 2026). That replaces" in workspace.ask("Which stall do we have?", *paths).text
