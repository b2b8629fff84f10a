import pytest


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Паром отходит в девять часов, а билеты продаются на пристани.", "koi8_r"),
        ("Паром отходит в девять часов, а билеты продаются на пристани.", "cp866"),
        ("Le bac part à neuf heures, près de la rivière, même en été.", "mac_roman"),
        ("Die Fähre fährt um neun Uhr über den großen Fluss zurück.", "cp850"),
        ("Vapur saat dokuzda kalkıyor, öğrenciler için giriş ücreti alınmıyor.", "cp1254"),
        ("フェリーは九時に出発します。", "iso2022_jp"),
        ("north,20°C\nsouth,£5\n" * 3, "cp1252"),
        pytest.param("It sails at nine.\n" * 20_000 + "It’s £5 – a bargain.", "cp1252", id="late accent"),
    ],
)
def test_an_old_encoding_is_recognized(read, text, encoding):
    assert read("a.txt", text.encode(encoding)).text == text


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
def test_one_zero_byte_is_left_out_and_joins_no_numbers(read, encoding):
    assert read("a.txt", "Le café est fermé.\0\n".encode(encoding)).text == "Le café est fermé.\n"
    assert read("a.txt", "Le café coûte 2\x0050".encode(encoding)).text == "Le café coûte 2 50"
