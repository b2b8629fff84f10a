"""Words that often name a column or a form's field. They settle a header only where a table's structure does not."""

import re

_WORDS = frozenset(
    """
    account action activity address age agenda allergy amount answer area artist assignee attribute author balance
    benefit birthday branch brand budget capital category cause city class client code color colour column command
    comment company condition contact content cost count country county course currency customer date day deadline
    default definition department deposit description destination detail director dish dose due duration effect email
    employee end event example explanation fault feature fee field file floor format frequency function gender genre
    grade group guest id ingredient instruction issue item job key kind label language level link location mail
    manager manufacturer meal meaning measure member method mobile model month name nationality no note number
    occupation office option order organisation organization origin owner parameter part payee period person phase
    phone place plan position postcode price priority problem product profession project property purpose qty quantity
    question rate rating reason ref reference region relationship remark remedy rent requirement responsibility result
    risk role room salary score section service setting sex size skill solution source species stage start state status
    step street student subject summary supplier surname symptom tag task teacher team telephone tenant term text time
    title tool topic total town translation type unit url user username value vendor venue version view website week
    what when where who word year zip
    bank born breakfast depth dinner expense height holder hour income invoice landlord length lunch payment sold
    weight width monday tuesday wednesday thursday friday saturday sunday
    chinese dutch english french german italian japanese korean portuguese russian spanish
    abteilung adresse antwort art artikel aufgabe bemerkung beruf beschreibung betrag bezeichnung datum deutsch englisch
    farbe firma frage kategorie kunde land menge nachname nr nummer ort preis produkt raum rolle stadt straße telefon
    titel typ vorname wert wohnort
    catégorie commentaire couleur entreprise fonction lieu montant métier nom pays poste prix produit prénom quantité
    réponse rôle statut titre tâche téléphone valeur ville
    apellido cantidad cargo categoría ciudad cliente correo descripción dirección empresa estado fecha importe nombre
    país precio pregunta producto puesto respuesta tarea teléfono tipo título valor
    categoria cidade città cognome data descrizione descrição endereço indirizzo nome paese prezzo preço ruolo
    adres naam omschrijving plaats imię miasto nazwa nazwisko opis namn navn
    адрес вопрос город дата должность имя категория название наименование описание отдел ответ статус страна сумма
    телефон тип фамилия фио цена
    姓名 名称 城市 部门 职位 地址 电话 日期 类别 类型 状态 备注 说明 描述 项目 问题 答案 国家 金额
    名前 氏名 住所 部署 役職 電話 日付 種類 備考 説明 項目 内容 担当 質問 回答 金額
    이름 성명 도시 부서 직급 직책 주소 전화 날짜 구분 분류 상태 비고 설명 항목 내용 담당 질문 답변 금액
    """.split()  # noqa: SIM905
)
_MAX_WORDS = 3


def is_label(text: str) -> bool:
    """Whether it is such a word, or a short phrase that ends in one: "Unit price (GBP)", "first_name"."""
    words = re.findall(r"[^\W_]+", text[:80].partition("(")[0].lower())
    return 0 < len(words) <= _MAX_WORDS and not _WORDS.isdisjoint((words[-1], words[-1].removesuffix("s")))
