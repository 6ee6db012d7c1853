from benchmarks import result_tables


def test_the_docs_show_the_shipped_results():
    doc = result_tables.DOC.read_text(encoding="utf-8")
    assert doc.count("<!-- table:") == 4
    assert result_tables.renewed(doc) == doc
