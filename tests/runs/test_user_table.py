import numpy as np
import pandas as pd
import pytest

from gamelens.runs.tables import from_csv, to_csv
from gamelens.runs.user_table import read_table

CLEAN = pd.DataFrame({"price": [1.5, -0.25, np.nan], "count": [1, 20, 3], "kind": ["a", "NA", "b c"]})


def read(tmp_path, text, expected=()):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / "t.csv", expected)


@pytest.mark.parametrize("expected", [(), tuple(CLEAN)])
@pytest.mark.parametrize(
    "text",
    [
        "price,count,kind\n1.5,1,a\n-0.25,20,NA\n,3,b c\n",
        "\ufeffprice;count;kind\r\n1,5;1;a\r\n-0,25;20;NA\r\nNA;3;b c",
        "price\tcount\tkind\n1.5\t1\ta\n\n\t\t\n-2.5E-1\t20\tNA\n\t3\tb c\n\n",
        "Results, March\n\nprice,count,kind\n1.5,1,a\n-0.25,20,NA\n,3,b c\n",
        "Results;;\n;;\nprice;count;kind\n1.5;1;a\n-0.25;20;NA\n;3;b c\n",
        ",price,count,kind\n0,1.5,1,a\n1,-0.25,20,NA\n2,,3,b c\n",
        "Unnamed: 0,price,count,kind,,\n7,1.5,1,a,,\n1,-0.25,20,NA,,\n2,,3,b c,,\n",
        'price, count, kind\n"1,5", 1, a\n"-0,25", 20, NA\n, 3, b c\n',
    ],
)
def test_files_as_people_save_them(tmp_path, text, expected):
    pd.testing.assert_frame_equal(read(tmp_path, text, expected), CLEAN)


def test_expected_names_match_in_any_case(tmp_path):
    assert list(read(tmp_path, "PRICE,Other\n1,2\n", ["price"])) == ["price", "Other"]


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("id,zip\n3,01234\n1,20000\n", {"id": [3, 1], "zip": ["01234", "20000"]}),
        ("k,a\n\u00e9,1\ne\u0301,2\n", {"k": ["\u00e9", "\u00e9"], "a": [1, 2]}),
        ("id,a\n1,5\n2,6\n", {"a": [5, 6]}),
        ("a,b\n1,2,\n3,4,\n", {"a": [1, 3], "b": [2, 4]}),
        ("0,1\n0.5,2\n", {"0": [0.5], "1": [2]}),
    ],
)
def test_features_are_told_from_counters_and_codes_from_numbers(tmp_path, text, columns):
    assert read(tmp_path, text).to_dict("list") == columns


def test_one_column_with_decimal_commas(tmp_path):
    assert read(tmp_path, "price\n1,5\n2,25\n")["price"].tolist() == [1.5, 2.25]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\n1,234;2\n", "thousands"),
        ("a;b\n1.234;2\n", "thousands"),
        ("a;b\n1,5;2\n2.5;3\n", "line 3 has '2.5'"),
        ("a,b\n1.5,2\n2.5,3\n12%,4\n", "line 4 has '12%'"),
        ("a,b\n1.5,2\n2.5,3\nTotal,5\n", "'Total'"),
        ("1.5,2\n3,4\n", "header"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("a,b\n1,2\n1,2\n3\n", "line 4 has 1 cells"),
        ("a,b,\n1,2,\n3,4,check\n5,6,\n", "line 3 has 3 cells"),
        ("a,b\nr1,1,2\nr2,3,4\n", "header"),
        ('x,k\n1,"u\n2,v\n', "quotation mark"),
        ("a,b\n", "no rows"),
        ("\n", "empty"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, text, cause):
    with pytest.raises(ValueError, match=cause):
        read(tmp_path, text)


def test_text_cannot_become_a_formula_and_reads_back(tmp_path):
    table = pd.DataFrame({"=1+1": ["@x", "'=y", "-z"], "价格": [-1.5, 0.1, 2]})
    assert to_csv(table).decode() == "'=1+1,价格\n'@x,-1.5\n''=y,0.1\n'-z,2.0\n"
    pd.testing.assert_frame_equal(from_csv(to_csv(table)), table)
    pd.testing.assert_frame_equal(read(tmp_path, to_csv(table)), table)
