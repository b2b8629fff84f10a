import base64
import random
import string

import pytest

from kpedge.documents import secrets

PHRASE = "otter maple canyon drift velvet orbit lemon harbor quiz timber sketch walnut"
NUMBERED = "\n".join(f"{number}. {word}" for number, word in enumerate(PHRASE.split(), 1))


def noise(length, letters=string.ascii_letters + string.digits):
    """Made here, so that no scanner takes this file for a leak."""
    return "".join(random.Random(length).choices(letters, k=length))


def key_block(body):
    return "{0}BEGIN RSA PRIVATE KEY{0}\n{1}\n{0}END RSA PRIVATE KEY{0}".format("-" * 5, body)


@pytest.mark.parametrize(
    "name",
    ["CREDENTIALS.JSON", "secrets.prod.yml", "Chrome Passwords (1).csv", "id_ed25519", ".env.local", "vault.kdbx"],
)
def test_some_names_leave_no_doubt(name):
    assert secrets.is_named_like_one(name)


@pytest.mark.parametrize(
    "name", ["password-policy.yaml", "passwords.md", "secrets.py", "tokens.json", "id_rsa.pub", ".env.example", "a.key"]
)
def test_other_names_leave_it_to_the_text(name):
    assert not secrets.is_named_like_one(name)


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [
        ("notes.txt", "text", key_block(base64.b64encode(noise(90).encode()).decode())),
        ("todo.md", "markdown", f"Deploy with ghp_{noise(36)} on Friday."),
        ("aws.txt", "text", f"AKIA{noise(16, string.ascii_uppercase)}"),
        ("aws.txt", "text", f"AWS_SECRET_ACCESS_KEY={noise(40)}"),
        ("ai.txt", "text", f"sk-proj-{noise(60)}"),
        ("app.py", "code", f'API_KEY = "{noise(32)}"'),
        ("run.sh", "code", "export DB_PASSWORD=Tr0ub4dor"),
        ("app.yaml", "code", "db:\n  PASSWORD: walrus"),
        ("app.json", "code", '{"host": "db", "password": "$ummer-2024"}'),
        ("app.json", "code", f'{{"access_token": "ya29.{noise(60)}"}}'),
        ("app.xml", "code", "<user>ann</user><password>walrus77</password>"),
        ("db.md", "markdown", "postgres://ann:walrus77@db.internal/shop"),
        ("export.csv", "csv", "name: Bank; url: https://bank.example; username: ann; password: walrus; note: "),
        ("export.csv", "csv", "url: https://bank.example; login_username: ann; login_password: a long phrase"),
        ("export.txt", "text", '"URL","User Name","PASSWORD"\n"https://bank.example","ann","walrus"'),
        ("zugang.md", "markdown", "| Seite | Benutzer | Passwort |\n|--|--|--|\n| Bank | ann | walrus |"),
        ("stuff.docx", "docx", "Bank\nPassword: walrus\n\nMail\nPassword: comet7\n\nShop\nPassword: quartz"),
        ("passwords.txt", "text", "The password that I use at the bank is walrus77."),
        ("token.txt", "text", noise(40)),
        ("My Passwords.txt", "text", "bank walrus77\nmail comet"),
        ("notes.txt", "text", f"Recovery phrase: {PHRASE}\nand call the bank"),
        ("notes.md", "markdown", f"# Seed phrase of my wallet\n\n{NUMBERED}"),
        ("wallet-seed.txt", "text", PHRASE),
        ("a.txt", "text", "GitHub recovery codes\n\n3f9a1-c07be\nabcde-fabcd\n77d20-e41aa\nb81c5-09f3d"),
        (
            "a.txt",
            "text",
            "SAVE YOUR BACKUP CODES\nKeep them safe.\n1. 4821 0937  3. 7710 2846\n2. 9035 1172  4. 2648 5503",
        ),
        ("shop_backup_codes.txt", "text", "k3j9x0qa, 8fm2p1zz, w7c4n6rt, 5hd8v2ly"),
        ("a.txt", "text", "gmail: ann@gmail.com / Hunter2!x\nshop: ann@gmail.com / walrus77\nbank: ann84 / C0met#9"),
        ("a.txt", "text", "ann@a.org:walrus77\nbob@a.org:Comet2024\ncy@a.org:9quartz"),
        ("a.txt", "text", "Mail ann@a.org Hunter2!x\nShop ann@a.org Hunter2!x\nBank ann@a.org Comet2024"),
    ],
)
def test_keys_tokens_and_passwords_are_found(name, kind, text):
    assert secrets.holds_one(name, kind, text)


@pytest.mark.parametrize(
    ("name", "kind", "text"),
    [
        (
            "passwords.md",
            "markdown",
            "# Passwords\n\nA password has twelve letters or more.\nPassword: never share it.",
        ),
        ("house.md", "markdown", "The bins go out on Tuesday.\nWifi password: Puffin2024"),
        ("howto.md", "markdown", key_block("...") + f"\nexport TOKEN=ghp_{'x' * 36}\nAKIAIOSFODNN7EXAMPLE"),
        ("howto.md", "markdown", "postgres://user:password@localhost/db\nAuthorization: Bearer YOUR_ACCESS_TOKEN_HERE"),
        ("rules.md", "markdown", "| Account | Password |\n|--|--|\n| Admin | 16 letters or more |"),
        ("rules.csv", "csv", "account: Admin; password: 16 letters or more"),
        ("auth.py", "code", 'token = os.environ["TOKEN"]\npassword = getpass()\nlogin(password=password, token=t2)'),
        (
            "auth.py",
            "code",
            'def f(password: str): ...\nCSRF_TOKEN = "csrf_token_field_name"\nsecret = sha256_of_file2',
        ),
        ("ci.yml", "code", "password: ${{ secrets.PASSWORD }}\ntoken: $TOKEN\nmin_password_length: 12"),
        ("en.json", "code", '{"password": "Password", "new_password": "Enter a new one", "eos_token": "<|end|>"}'),
        ("trip.txt", "text", "The task-management-and-planning-for-the-year-2024-Report is due. ASIAPACIFICCONFERENCE"),
        (
            "a.md",
            "markdown",
            "Recovery phrase: write the twelve words down and keep them away from every phone you own",
        ),
        ("a.md", "markdown", f"Seed phrase: {'test ' * 11}junk"),
        ("a.md", "markdown", f"Seed words: {PHRASE}"),
        ("a.md", "markdown", "Backup codes look like this:\n" + "xxxxx-xxxxx\n12345-67890\n" * 4),
        (
            "a.md",
            "markdown",
            "Recovery codes\nDR-2024-01\nplan0001 plan0002 plan0003 plan0004\n1990-1995 2000-2005 2010-2015 2020-2025",
        ),
        ("a.txt", "text", "ann@a.org / Room12b\nbob@a.org / Room14\ncy@a.org / Room31"),
        ("a.txt", "text", "ann@a.org / annlee84\nbob@a.org / @sailor77\ncy@a.org / 555-0100\ndi@a.org, di2@b.org"),
        ("a.txt", "text", "ann@a.org - iPhone13\nbob@a.org - Pixel7a\ncy@a.org - Galaxy22"),
        ("a.txt", "text", "Laptop: Dell / Latitude5420\nPhone: Apple / iPhone13\nTablet: Lenovo / Yoga11e"),
    ],
)
def test_texts_that_only_speak_of_them_are_not(name, kind, text):
    assert not secrets.holds_one(name, kind, text)
