import csv
import sys

import numpy as np
import pandas as pd
import pytest
from pandas.testing import assert_frame_equal

from gamelens.errors import InputError
from gamelens.runs import user_table
from gamelens.runs.tables import from_csv, to_csv
from gamelens.runs.user_table import read_table

CLEAN = pd.DataFrame({"price": [1.5, -0.25, np.nan], "count": [1, 20, 3], "kind": ["a", np.nan, "b c"]})


def read(tmp_path, text, expected=(), encoding=None):
    (tmp_path / "t.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return read_table(tmp_path / "t.csv", expected, encoding).frame


def sales(rows=30):
    rng = np.random.default_rng(0)
    return pd.DataFrame(
        {"a": rng.normal(10, 3, rows).round(2), "b": rng.integers(1, 99, rows), "kind": rng.choice(["x", "y"], rows)}
    )


def write_workbook(file, **sheets):
    pytest.importorskip("python_calamine")
    book = pytest.importorskip("openpyxl").Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(file)
    return file


@pytest.mark.parametrize("expected", [(), tuple(CLEAN)])
@pytest.mark.parametrize(
    "text",
    [
        "price,count,kind\n1.5,1,a\n-0.25,20,NA\n,3,b c\n",
        "\ufeffprice;count;kind\r\n1,5;1;a\r\n-0,25;20;NA\r\nNA;3;b c",
        "price\tcount\tkind\n1.5\t1\ta\n\n\t\t\n-2.5E-1\t20\tNA\n\t3\tb c\n\n",
        "price|count|kind\r1.5|1|a\r\r\u22120.25|20|\r|3|b c\r",
        "Results, March\n\nprice,count,kind\n1.5,1,a\n-0.25,20,NA\n,3,b c\n",
        "Results;;\n;;\nprice;count;kind\n1.5;1;a\n-0.25;20;NA\n;3;b c\n",
        ",price,count,kind\n0,1.5,1,a\n1,-0.25,20,NA\n2,,3,b c\n",
        "Unnamed: 0,price,count,kind,,\n7,1.5,1,a,,\n1,-0.25,20,NA,,\n2,,3,b c,,\n",
        'price, count, kind\n"1,5", 1, a\n"-0,25", 20, NA\n, 3, b c\n',
        '#{"t_start": 1.5, "env_id": "Toy-v0", "n": 2}\nprice,count,kind\n1.5,1,a\n-0.25,20,NA\n,3,b c\n',
        "# one\n# two, 2\n# x, y, z\n# a, b, c, d\n#\nprice,count,kind\n1.5,1,a\n-0.25,20,NA\n,3,b c\n",
        "# made today\n# price,count,kind\n1.5,1,a\n-0.25,20,NA\nnan,3,b c\n",
        "#,price,count,kind\n1,1.5,1,a\n2,-0.25,20,NA\n3,,3,b c\n",
        '"","price","count","kind"\n"1",1.5,1,"a"\n"2",-0.25,20,NA\n"3",NA,3,"b c"\n',
        '"";"price";"count";"kind"\n"1";1,5;1;"a"\n"2";-0,25;20;NA\n"3";NA;3;"b c"\n',
        '"price" "count" "kind"\n"1" 1.5 1 "a"\n"2" -0.25 20 NA\n"3" NA 3 "b c"\n',
        '"price" "count" "kind"\n1.5 1 "a"\n-0.25 20 NA\nNA 3 "b c"\n',
        "price\tcount\tkind\nr1\t1.5\t1\ta\nr2\t-0.25\t20\tNA\nr3\tNA\t3\tb c\n",
        "price,count,kind\n1.5,1,a\n-0.25,20,NA\n,3,b c\n\nProvisional,,\nSource: survey, 2020\n",
    ],
)
def test_files_as_people_save_them(tmp_path, text, expected):
    assert_frame_equal(read(tmp_path, text, expected), CLEAN)


@pytest.mark.parametrize(
    "text",
    [
        "size,sex\n1.5,f\n2.5,NA\n0.5,m\n",
        "age,member\n30,True\n40,\n50,False\n",
        "r,l,t\n9.0,9,0.0000\n12.0,12,0.1429\n",
        "colour,n\n#ff0000,1\n#00ff00,2\nred # dark,3\n",
        "#tag,kind\nx,y\nz,w\n",
        "# of rooms,price\n2,1.5\n3,2.5\n",
        "city\nNew York\nLos Angeles\n",
        "children,n\n0,1\n1,1\n2,5\n3+,2\n",
        'note,n\n"two\n\nlines",1\n spaced ,2\n',
        "when,n\n2024-01-01 10:00,1\n2024-01-02 11:00,2\n",
        "a,b\n1,2\nNA,NA\n3,inf\n",
        "name,a,b\nAnn,1,2\nBob,,\n",
        "0,1\n0.5,2\n",
        "a,b\n" + "0,0\n" * 9,
        "a,b\n1,2\n2,3\n3,5\n",
        "a,b\n-1,-1\n1,-1\n-1,1\n1,1\n0,0\n",
        "stake\n1\n1\n2\n4\n8\n16\n32\n",
        "grade,score\npoor,1\ngood,3\naverage,2\n",
        "grade,score\npoor,1\naverage,2\ngood,3\npoor,1\ngood,3\naverage,2\n",
        "pool,loss\nmax,0\nmin,0\nlast,0\nfirst,0\nsum,0\n",
        "pool,loss\nmax,1\nmin,5\nlast,2\nfirst,3\nmean,4\n",
    ],
)
def test_a_clean_file_gives_what_pandas_gives(tmp_path, text):
    assert_frame_equal(read(tmp_path, text), pd.read_csv(tmp_path / "t.csv"))


@pytest.mark.parametrize("seed", range(30))
def test_drawn_tables_give_what_pandas_gives_for_the_clean_file(tmp_path, seed):
    rng = np.random.default_rng(seed)
    size = int(rng.choice([3, 8, 60, 1200]))
    columns = {
        "x 1": rng.normal(size=size),
        "n": rng.integers(0, 4, size),
        "flag": rng.random(size) < 0.5,
        "word": rng.choice(["a, b", "c;d", "#e", 'f"g'], size),
    }
    table = pd.DataFrame(columns)[rng.permutation(list(columns))].astype(object)
    table = table.mask((rng.random(table.shape) < 0.1) & (table.columns != "n"))
    table.to_csv(tmp_path / "clean.csv", index=False)
    quoting = [csv.QUOTE_MINIMAL, csv.QUOTE_NONNUMERIC][seed % 2]
    text = table.to_csv(sep=rng.choice(list(",;\t|")), index=bool(rng.integers(2)), quoting=quoting)
    assert_frame_equal(read(tmp_path, "# a run\n" + text + "\n"), pd.read_csv(tmp_path / "clean.csv"))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("zip\n01234\n20000\n", "a number"),
        ("k\nx\nNone\n", "a gap"),
        ("k,a\n\u00e9,1\ne\u0301,2\n", "two values"),
        ("k,a\nx,1\nx ,2\n", "two values"),
    ],
)
def test_text_that_a_model_may_know_otherwise_is_noted(tmp_path, text, cause):
    assert_frame_equal(read(tmp_path, text), pd.read_csv(tmp_path / "t.csv"))
    _, notes, doubts = read_table(tmp_path / "t.csv")
    assert cause in " ".join(notes + doubts)


@pytest.mark.parametrize(
    ("text", "expected", "names"),
    [
        ("PRICE,Other\n1,2\n", ["price"], ["price", "Other"]),
        ("X,x\n1,2\n", ["x"], ["X", "x"]),
        ("e\u0301,b\n1,2\n", ["\u00e9"], ["\u00e9", "b"]),
        ("# a,b\n1,2\n", ["# a", "b"], ["# a", "b"]),
        (",a\n0,2\n", ["Unnamed: 0", "a"], ["Unnamed: 0", "a"]),
        ("id,a\n1,5\n2,6\n", ["id"], ["id", "a"]),
    ],
)
def test_expected_names(tmp_path, text, expected, names):
    assert list(read(tmp_path, text, expected)) == names


def test_spaces_that_the_model_knows_are_kept(tmp_path):
    assert_frame_equal(read(tmp_path, "a, k\n1, x\n2, y\n", ["a", " k"]), pd.read_csv(tmp_path / "t.csv"))


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        ("id,a\n3,5\n1,6\n", {"id": [3, 1], "a": [5, 6]}),
        ("id,a\n1,5\n2,6\n", {"a": [5, 6]}),
        ("a,b\n1,2,\n3,4,\n", {"a": [1, 3], "b": [2, 4]}),
        ("wind speed\n1\n2\n", {"wind speed": [1, 2]}),
        (",0,1\n0,0.5,2\n1,0.25,3\n", {"0": [0.5, 0.25], "1": [2, 3]}),
        ("a | b     | n\nx | True  | 1\ny | False | 2\n", {"a": ["x", "y"], "b": [True, False], "n": [1, 2]}),
        ("price\n1,5\n2,25\n", {"price": [1.5, 2.25]}),
        ("# a b\n1.0e+00 2.5e+00\n3.0e+00 4.0e+00\n", {"a": [1, 3], "b": [2.5, 4]}),
        ('"x"\n"1" 0.5\n"2" 1.5\n', {"x": [0.5, 1.5]}),
    ],
)
def test_features_are_told_from_counters_and_names(tmp_path, text, columns):
    assert read(tmp_path, text).to_dict("list") == columns


@pytest.mark.parametrize(
    "footer",
    [
        "{a},{b},Total\n",
        "TOTAL:,{b},\n",
        "\n{a},,Grand total\n",
        "{a},{b},Sum\n{mean_a:.2f},{mean_b:.1f},Average\n\nSource: our survey\n",
        "{mean_a},{mean_b},mean\n",
    ],
)
def test_a_labelled_summary_is_left_out(tmp_path, footer):
    table = sales()
    footer = footer.format(a=table.a.sum(), b=table.b.sum(), mean_a=table.a.mean(), mean_b=table.b.mean())
    assert_frame_equal(read(tmp_path, table.to_csv(index=False) + footer), table)


def test_a_total_labelled_in_the_index_is_left_out(tmp_path):
    table = sales(200)[["a", "b"]].astype(float)
    totalled = pd.concat([table, table.sum().to_frame("Total").T])
    assert_frame_equal(read(tmp_path, totalled.to_csv()), table)
    pytest.importorskip("pyarrow")
    totalled.rename(index=str).to_parquet(tmp_path / "t.parquet")
    assert_frame_equal(read_table(tmp_path / "t.parquet").frame, table)


@pytest.mark.parametrize(
    ("footer", "cause"),
    [
        ("{a},{b},\n", "line 32 equals the sum"),
        ("\n,{b},\n", "line 33 equals the sum"),
        ("1,2,Total\n", "line 32 is labelled 'Total'"),
        ("{a},{b},Total\n3,28,Deviation\n", "line 32 is labelled 'Total'"),
    ],
)
def test_a_doubtful_summary_is_refused(tmp_path, footer, cause):
    table = sales()
    with pytest.raises(InputError, match=cause):
        read(tmp_path, table.to_csv(index=False) + footer.format(a=table.a.sum(), b=table.b.sum()))


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("a;b\n1,234;2\n", "line 2: '1,234' may be"),
        ("a;b\n1.234;2\n", "thousands"),
        ("a;b\n" + "1;2\n" * 1500 + "1.234;2\n", "line 1502 has '1.234'"),
        ("a;b\n1,5;2\n2.5;3\n", "line 3 has '2.5'"),
        ("# note\na,b\n1.5,2\n\n2.5,3\n12%,4\n", "line 6 has '12%'"),
        ("a,b\n1.5,2\n?,3\n2.5,4\n", r"line 3 has '\?'"),
        ("1.5,2\n3,4\n", "header"),
        ("1.5 2\n3 4\n", "header"),
        ("a,a\n1,2\n", "two columns named 'a'"),
        ("a,,b\n1,2,3\n", "without a name"),
        ("a,b\n1,2\n1,2\n3\n", "line 4 has 1 cells"),
        ("a,b\n" + "1,2\n" * 1500 + "3\n4,5\n", "line 1502 has 1 cells"),
        ("a,b\n" + "1,2\n" * 1500 + "3,4,5\n", "line 1502 has 3 cells"),
        ("a,b,\n1,2,\n3,4,check\n5,6,\n", "line 3 has 3 cells"),
        ("a,b\n1.5,1,2\n2.5,3,4\n", "header"),
        ("a,b\n1,2\na,b\n3,4\n", "line 3 repeats the header"),
        ('x,k\n1,"u\n2,v\n', "line 2: .*quotation mark"),
        ("a,b\n", "no rows"),
        ("\n", "empty"),
        ("a,b\n1,2\n".encode("utf-16"), "UTF-8.*--encoding"),
        ("a,b\n1,2\n".encode("utf-16-le"), "--encoding"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_what_is_ambiguous_or_broken_is_named(tmp_path, text, cause):
    with pytest.raises(InputError, match=cause):
        read(tmp_path, text)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "UTF8"])
def test_a_named_encoding(tmp_path, encoding):
    content = "café,n\nthé,1\n".encode("utf-8-sig" if encoding == "UTF8" else encoding)
    assert read(tmp_path, content, encoding=encoding).to_dict("list") == {"café": ["thé"], "n": [1]}


@pytest.mark.parametrize("encoding", ["klingon", "hex"])
def test_an_unknown_encoding(tmp_path, encoding):
    with pytest.raises(InputError, match=f"--encoding '{encoding}' is unknown"):
        read(tmp_path, "a\n1\n", encoding=encoding)


@pytest.mark.parametrize("suffix", [".csv", ".CSV.GZ", ".csv.bz2", ".csv.xz", ".zip", ".tar.gz"])
def test_compressed_text_is_read_and_limited_unpacked(tmp_path, monkeypatch, suffix):
    file, table = tmp_path / f"t{suffix}", sales(2000)
    table.to_csv(file, index=False)
    assert_frame_equal(read_table(file).frame, table)
    monkeypatch.setattr(user_table, "MAX_BYTES", len(table.to_csv(index=False)) - 1)
    with pytest.raises(InputError, match="over the limit"):
        read_table(file)


@pytest.mark.parametrize("suffix", [".csv.gz", ".zip", ".parquet", ".xlsx", ".npy"])
def test_a_damaged_file_is_named(tmp_path, suffix):
    (tmp_path / f"t{suffix}").write_text("a,b\n1,2\n")
    with pytest.raises(InputError, match=f"t{suffix}"):
        read_table(tmp_path / f"t{suffix}")


@pytest.mark.parametrize(("suffix", "package"), [(".parquet", "pyarrow"), (".xlsx", "python-calamine")])
def test_a_missing_extra_is_named(tmp_path, monkeypatch, suffix, package):
    monkeypatch.setitem(sys.modules, package.replace("-", "_"), None)
    (tmp_path / f"t{suffix}").touch()
    with pytest.raises(InputError, match=f"pip install {package}"):
        read_table(tmp_path / f"t{suffix}")


def test_parquet_keeps_types_and_only_an_expected_index(tmp_path):
    pytest.importorskip("pyarrow")
    table = CLEAN.astype({"price": "float32", "count": "Int8", "kind": pd.CategoricalDtype(["z", "b c", "a"])})
    table = table.assign(code=["01", "None", "NA"], day=pd.date_range("2024-01-01", periods=3))
    table.set_axis(pd.Index([7, 5, 6], name="Shop")).to_parquet(tmp_path / "t.PARQUET")
    assert_frame_equal(read_table(tmp_path / "t.PARQUET").frame, table)
    assert read_table(tmp_path / "t.PARQUET", ["shop", "price"]).frame["shop"].tolist() == [7, 5, 6]


def test_a_sheet_gives_what_its_csv_file_gives(tmp_path):
    table = sales().assign(member=[True, None, False] * 10, day=pd.date_range("2024-01-01", periods=30))
    total = [table.a.sum(), table.b.sum(), "Total"]
    rows = [["Sales in March"], [], list(table), *table.to_numpy().tolist(), total, [], ["Figures are provisional"]]
    file = write_workbook(
        tmp_path / "t.XLSX", sales=[[None, *row] for row in rows], notes=[["Read me"], ["Sales by shop"]]
    )
    assert_frame_equal(read_table(file).frame, read(tmp_path, table.to_csv(index=False)))


def test_several_sheets_need_the_expected_columns(tmp_path):
    file = write_workbook(tmp_path / "t.xlsx", old=[["a", "b"], [1, 2]], new=[[], ["A", "c"], [3, 4]])
    assert read_table(file, ["a", "c"]).frame.to_dict("list") == {"a": [3], "c": [4]}
    for expected in ([], ["a"]):
        with pytest.raises(InputError, match=r"\['old', 'new'\]"):
            read_table(file, expected)


def test_arrays(tmp_path):
    file, array = tmp_path / "t.npy", np.array([[1, 2], [3, 5]], np.float32)
    np.save(file, array)
    assert_frame_equal(read_table(file).frame, pd.DataFrame(array, columns=["feature 0", "feature 1"]))
    assert_frame_equal(read_table(file, ["b", "a"]).frame, pd.DataFrame(array, columns=["b", "a"]))
    with pytest.raises(InputError, match="2 unnamed columns"):
        read_table(file, ["a"])
    np.save(file, np.array([(1.5, "x"), (2.5, "y")], [("A", float), ("k", "U1")]))
    assert read_table(file, ["k", "a"]).frame.to_dict("list") == {"a": [1.5, 2.5], "k": ["x", "y"]}
    for content, cause in [(array.astype(object), "pickle"), (np.zeros((2, 2, 2)), "shape")]:
        np.save(file, content)
        with pytest.raises(InputError, match=cause):
            read_table(file)


def test_text_cannot_become_a_formula_and_reads_back(tmp_path):
    table = pd.DataFrame({"=1+1": ["@x", "'=y", "-z"], "价格": [-1.5, 0.1, 2]})
    assert to_csv(table).decode() == "'=1+1,价格\n'@x,-1.5\n''=y,0.1\n'-z,2.0\n"
    assert_frame_equal(from_csv(to_csv(table)), table)
    assert_frame_equal(read(tmp_path, to_csv(table)), table)


def test_all_doubtful_columns_are_read_as_typed_in_one_further_pass(tmp_path, monkeypatch):
    passes, read_csv = [], pd.read_csv
    monkeypatch.setattr(pd, "read_csv", lambda *given, **options: passes.append(1) or read_csv(*given, **options))
    (tmp_path / "t.csv").write_text("zip,land,size,code\n01234,NA,1,007\n55555,DE,2,8\n")
    table, _, doubts = read_table(tmp_path / "t.csv", verbatim=True)
    assert table.iloc[0].tolist() == ["01234", "NA", 1, "007"]
    assert (len(doubts), len(passes)) == (3, 2)


def test_codes_that_gamelens_wrote_come_back_as_text():
    table = pd.DataFrame({"size": [0.05, 10.01, 0], "zip": ["55555", np.nan, "01025"], "empty": np.nan})
    pd.testing.assert_frame_equal(from_csv(to_csv(table)), table)
