"""Every network format gives the same adjacency matrix."""

import gzip
from functools import partial

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from scipy import io, sparse

from hiclear.core.errors import InputError
from hiclear.graph.validation import prepare_network
from hiclear.io.networks.views import read_node_links, read_views
from hiclear.io.output.tables import escape_formulas, unescape_formulas

UPPER = np.triu(np.random.default_rng(0).integers(0, 9, (12, 12)) / 4, 1)
MATRIX = UPPER + UPPER.T
NUMBERS = [str(node) for node in range(12)]
NAMES = [f"gene_{letter}" for letter in "abcdefghijkl"]


def create_edge_frame(names):
    first, second = np.nonzero(UPPER)
    columns = {"source": np.take(names, first), "target": np.take(names, second), "weight": MATRIX[first, second]}
    return pd.DataFrame(columns).sample(frac=1, random_state=0)


def create_matrix_frame(names):
    return pd.DataFrame(MATRIX, names, names)


def read_names_and_matrix(source):
    views = read_views([source])
    matrix = prepare_network(views.matrices[0], source="x", keep_scale=True)
    return list(views.names.astype(str)), sparse.csr_array(matrix).toarray()


WRITERS = {
    "header.tsv": (NAMES, lambda path: create_edge_frame(NAMES).to_csv(path, sep="\t", index=False)),
    "bare.txt": (NAMES, lambda path: create_edge_frame(NAMES).to_csv(path, sep=" ", index=False, header=False)),
    "numbered.csv": (NUMBERS, lambda path: create_edge_frame(NUMBERS).to_csv(path, index=False, header=False)),
    "indexed.csv": (NAMES, lambda path: create_edge_frame(NAMES).to_csv(path)),
    "reordered.csv": (
        NAMES,
        lambda path: create_edge_frame(NAMES)[["weight", "target", "source"]].to_csv(path, index=False),
    ),
    "excel.csv": (
        NAMES,
        lambda path: create_edge_frame(NAMES).to_csv(path, sep=";", decimal=",", index=False, encoding="utf-8-sig"),
    ),
    "dense.csv": (NUMBERS, lambda path: np.savetxt(path, MATRIX, delimiter=",")),
    "dense.tsv": (NUMBERS, lambda path: np.savetxt(path, MATRIX, delimiter="\t")),
    "named.csv": (NAMES, lambda path: create_matrix_frame(NAMES).to_csv(path)),
    "pandas.csv": (NUMBERS, lambda path: create_matrix_frame(NUMBERS).to_csv(path)),
    "columns.csv": (NAMES, lambda path: create_matrix_frame(NAMES).to_csv(path, index=False)),
    "rows.tsv": (NAMES, lambda path: create_matrix_frame(NAMES).to_csv(path, sep="\t", header=False)),
    "r.tsv": (NAMES, lambda path: create_matrix_frame(NAMES).to_csv(path, sep="\t", index_label=False)),
    "shuffled.csv": (NAMES, lambda path: create_matrix_frame(NAMES)[::-1].to_csv(path)),
    "array.npy": (NUMBERS, lambda path: np.save(path, MATRIX)),
    "csr.npz": (NUMBERS, lambda path: sparse.save_npz(path, sparse.csr_array(MATRIX))),
    "coo.npz": (NUMBERS, lambda path: sparse.save_npz(path, sparse.coo_matrix(MATRIX))),
    "sparse.mtx": (NUMBERS, lambda path: io.mmwrite(path, sparse.coo_array(MATRIX), symmetry="symmetric")),
    "dense.mtx": (NUMBERS, lambda path: io.mmwrite(path, MATRIX)),
}


@pytest.mark.parametrize("is_gzipped", [False, True])
@pytest.mark.parametrize("name", WRITERS)
def test_file_formats(tmp_path, name, is_gzipped):
    names, write = WRITERS[name]
    path = tmp_path / name
    write(path)
    if is_gzipped:
        path.write_bytes(gzip.compress(path.read_bytes()))
    actual_names, matrix = read_names_and_matrix(path)
    assert actual_names == names
    np.testing.assert_array_equal(matrix, MATRIX)


@pytest.mark.parametrize(
    "source",
    [
        create_edge_frame(NAMES),
        create_matrix_frame(NAMES),
        create_matrix_frame(NAMES)[NAMES[::-1]],
        nx.from_pandas_adjacency(create_matrix_frame(NAMES)),
    ],
)
def test_frames_and_graphs(source):
    assert read_names_and_matrix(source)[0] == NAMES
    np.testing.assert_array_equal(read_names_and_matrix(source)[1], MATRIX)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize("names", [NAMES, NUMBERS])
def test_edges_without_weights(tmp_path, names, header):
    create_edge_frame(names)[["source", "target"]].to_csv(tmp_path / "edges.tsv", sep="\t", index=False, header=header)
    actual_names, matrix = read_names_and_matrix(tmp_path / "edges.tsv")
    assert actual_names == names
    np.testing.assert_array_equal(matrix, MATRIX > 0)


def test_header_with_extra_text_columns(tmp_path):
    (tmp_path / "gephi.csv").write_text("Source,Target,Type\nx,y,Undirected\ny,z,Undirected\n")
    assert read_names_and_matrix(tmp_path / "gephi.csv")[0] == ["x", "y", "z"]


def test_weight_column_with_an_unknown_name_is_logged(tmp_path, caplog):
    (tmp_path / "edges.csv").write_text("source,target,calls\nx,y,3\ny,z,4\n")
    with caplog.at_level("INFO", "hiclear"):
        assert read_names_and_matrix(tmp_path / "edges.csv")[1].max() == 4
    assert "'calls'" in caplog.text


def test_matrix_market_with_trailing_space(tmp_path):
    (tmp_path / "w.mtx").write_text("%%MatrixMarket matrix coordinate real general\n2 2 1\n1 2 0.5 ")
    assert read_names_and_matrix(tmp_path / "w.mtx")[1].tolist() == [[0, 0.5], [0.5, 0]]


def test_names_are_preserved_and_duplicate_edges_are_averaged(tmp_path):
    (tmp_path / "edges.tsv").write_text("01\tNA\t2\n1\tNA\t1\n01\tNA\t4\nTP 53\t1\t5\n")
    names, matrix = read_names_and_matrix(tmp_path / "edges.tsv")
    assert names == ["01", "1", "NA", "TP 53"]
    assert matrix[np.triu_indices(4, 1)].tolist() == [0, 3, 0, 1, 5, 0]


def test_views_are_matched_by_name():
    views = read_views([create_matrix_frame(NAMES).iloc[:8, :8], create_matrix_frame(NAMES).iloc[:3:-1, :3:-1]])
    first, second = (sparse.csr_array(matrix).toarray() for matrix in views.matrices)
    assert list(views.names) == NAMES
    np.testing.assert_array_equal(first, np.pad(MATRIX[:8, :8], (0, 4)))
    np.testing.assert_array_equal(second, np.pad(MATRIX[4:, 4:], (4, 0)))


def test_links_to_unknown_nodes_are_counted_and_ignored(tmp_path, caplog):
    (tmp_path / "links.tsv").write_text("gene_c\tgene_a\ngene_b\tstranger\n")
    links = read_node_links(tmp_path / "links.tsv", read_views([create_matrix_frame(NAMES)]))
    assert dict(links.todok()) == {(2, 0): 1}
    assert "1 node absent" in caplog.text


def read_text_views(tmp_path, text, **options):
    (tmp_path / "network.txt").write_text(text)
    return read_views([tmp_path / "network.txt"], **options)


@pytest.mark.parametrize("is_gzipped", [False, True])
@pytest.mark.parametrize(
    ("write", "format"),
    [
        (nx.write_graphml, "graphml"),
        (nx.write_gml, "gml"),
        (nx.write_pajek, "pajek"),
        (nx.write_edgelist, "networkx"),
        (partial(nx.write_edgelist, delimiter=","), "networkx"),
        (partial(nx.write_edgelist, delimiter="\t"), "networkx"),
        (nx.write_weighted_edgelist, "edges"),
    ],
)
def test_networkx_output_formats(tmp_path, write, format, is_gzipped):
    path = tmp_path / ("network.gz" if is_gzipped else "network")
    write(nx.from_pandas_edgelist(create_edge_frame(NAMES), edge_attr="weight"), path)
    assert (read_names_and_matrix(path)[0], read_views([path]).formats) == (NAMES, [format])
    np.testing.assert_array_equal(read_names_and_matrix(path)[1], MATRIX)


GRAPHML = """<?xml version="1.0"?><graphml xmlns="http://graphml.graphdrawing.org/xmlns">
<key id="n" for="node" attr.name="name" attr.type="string"/>
<key id="w" for="edge" attr.name="Weight" attr.type="double"><default>2</default></key>
<graph edgedefault="undirected">{}<edge source="n0" target="n1"/>
<edge source="n1" target="n2"><data key="w">3</data></edge></graph></graphml>"""
GML_EDGES = "edge [ source 0 target 1 value 2 ] edge [ source 1 target 2 value 3 ] edge [ source 1 target 2 value 3 ]"


@pytest.mark.parametrize(
    ("text", "names"),
    [
        (
            GRAPHML.format(
                "".join(f'<node id="n{index}"><data key="n">{"abcd"[index]}</data></node>' for index in range(4))
            ),
            "abcd",
        ),
        (f'Creator "igraph"\ngraph\n[ {"".join(f"node [ id {index} ] " for index in range(4))} {GML_EDGES} ]', "0123"),
        ("% by hand\n*Vertices 4\n*Arcs\n1 2 2\n*Edges\n2 3 3\n*Partition p\n*Vertices 4\n1\n1\n2\n2\n", "1234"),
        ('*Vertices 4\r\n1 "a" 0.1 0.2\r\n2 b\r\n3 "c"\r\n4 "c"\r\n*Edges :1 "is a"\r\n1 2 2\r\n2 3 3\r\n', "1234"),
        (
            "graph ["
            + "".join(f'node [ id {index} label "{"abcé"[index]}" ] ' for index in range(4))
            + GML_EDGES
            + "]",
            "abcé",
        ),
        ("a b {'weight': np.float64(2.0)}\nb c {'kind': 'x y', 'weight': 3}\nd d {}\n", "abcd"),
    ],
    ids=["graphml", "gml", "pajek", "pajek with duplicate labels", "gml in UTF-8", "networkx"],
)
def test_graph_formats_keep_isolated_nodes(tmp_path, text, names):
    read_text_views(tmp_path, text)
    actual_names, matrix = read_names_and_matrix(tmp_path / "network.txt")
    assert (actual_names, matrix[np.triu_indices(4, 1)].tolist()) == (list(names), [2, 0, 0, 3, 0, 0])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (GRAPHML[:300], "cannot be read as GraphML"),
        ("graph [ node [ id 0 ", "cannot be read as GML"),
        ("c a comment\np edge 3 2\ne 1 2\ne 2 3\n", "is a DIMACS graph"),
        ('{"nodes": [{"id": 1}], "links": []}', "is JSON"),
        ("1 2 1 99\n" * 9, "unclear which of its 4 columns"),
        ("a b {'weight': -1}\n", "the edge from a to b: .*negative"),
        ("0 2 1\n1 0 3\n2 1 0\n", "could be an edge list or a square matrix; specify --format edges or"),
        ("who whom\nann bob\nbob eve\neve ann\n", r"line 1: could be a header \(who, whom\) or an isolated edge"),
        ("from to pvalue\nx y 0.01\ny z 0.04\n", "'pvalue' is a p-value or distance"),
    ],
    ids=range(9),
)
def test_invalid_or_ambiguous_input_is_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_text_views(tmp_path, text)


@pytest.mark.parametrize(
    ("text", "format", "names"),
    [
        ("0 2 1\n5 0 3\n2 7 0\n", "dense", "0 1 2"),
        ("0 2 1\n5 0 3\n2 7 0\n", "edges", "0 2 5 7"),
        ("0 2 1\n2 0 3\n1 3 0\n", None, "0 1 2"),
        ("x,y,z\n0,2,1\n2,0,3\n1,3,0\n", None, "x y z"),
        ("who whom\nann bob\nbob eve\neve ann\n", "edges-header", "ann bob eve"),
        ("who whom\nann bob\nbob eve\neve ann\n", "edges-no-header", "ann bob eve who whom"),
        ("from to\nto fro\n", "edges-no-header", "fro from to"),
        ("Regulator\tTarget gene\nTP53\tMDM2\nMDM2\tATM\nATM\tTP53\n", None, "ATM MDM2 TP53"),
        ("Tag,Seen with\n#a,#b\n#b,#c\n#c,#a\n", None, "#a #b #c"),
        ("0,1,2\nx,y,0.5\ny,z,1.5\nx,z,2\n", None, "x y z"),
        ("id,regulator,bound,weight\ne1,x,y,2\ne2,y,z,1\n", None, "x y z"),
        ("fromNode toNode weight direction\n1 2 0.5 undirected\n2 3 0.5 undirected\n", None, "1 2 3"),
        ("x pp y 2\ny pd z 1\n", None, "x y z"),
        ("x pp y\ny pd z\nz pp x\n", None, "x y z"),
        ("g7 g8\ng1 g2\ng2 g3\ng3 g1\n", None, "g1 g2 g3 g7 g8"),
        ("source,target\n#a,#b\n#b,c\n# a note\n#note\n", None, "#a #b c"),
        ("# source target weight\n#a #b 1\n#b #c 2\n#a #c 2\n#c #a 2\n#not a row\n", None, "#a #b #c"),
        ("#made today\nTag1 Tag2\n#a #b\n#b c\nc #a\nc d\nd e\ne c\n", None, "#a #b c d e"),
        (",#a,#b,c,d\n#a,0,1,1,1\n#b,1,0,1,1\nc,1,1,0,1\nd,1,1,1,0\n", None, "#a #b c d"),
        ("source,target\n'=1+1,'tis\n''-x,-1\n'tis,'tis\n", None, "'-x 'tis -1 =1+1"),
    ],
)
def test_header_and_node_columns_are_detected(tmp_path, text, format, names):
    assert list(read_text_views(tmp_path, text, format=format).names.astype(str)) == names.split()


@pytest.mark.parametrize("weight", ["", "\t1"])
def test_hash_rows_without_a_header_are_counted_as_comments(tmp_path, weight):
    views = read_text_views(tmp_path, "# my network\n" + "#a\tb\nb\tc\n#c\td\nc\td\n".replace("\n", f"{weight}\n"))
    assert (list(views.names), views.commented_count) == (["b", "c", "d"], 2)


def test_sif_nodes_may_be_numbers(tmp_path):
    (tmp_path / "a.sif").write_text("1 pp 2\n2 pp 7\n")
    views = read_views([tmp_path / "a.sif"])
    assert (list(views.names), views.matrices[0].sum()) == (["1", "2", "7"], 2)


def test_pajek_adjacency_lists(tmp_path):
    from_adjacency_lists = read_text_views(tmp_path, "*Vertices 4\n*Edgeslist\n1 2 3\n2 4\n3\n")
    from_edges = read_text_views(tmp_path, "*Vertices 4\n*Edges\n1 2\n1 3\n2 4\n")
    assert from_adjacency_lists.matrices[0].toarray().tolist() == from_edges.matrices[0].toarray().tolist()
    assert from_adjacency_lists.matrices[0].sum() == 3


def test_gexf_nodes_use_their_labels(tmp_path):
    node_xml = '<nodes><node id="0" label="x"/><node id="1" label="y"/></nodes>'
    edge_xml = '<edges><edge id="0" source="0" target="1" weight="2.5"/></edges>'
    views = read_text_views(
        tmp_path, f'<gexf xmlns="http://www.gexf.net/1.2draft"><graph>{node_xml}{edge_xml}</graph></gexf>'
    )
    assert (list(views.names), views.matrices[0].sum()) == (["x", "y"], 2.5)


def test_formula_escaping_round_trips():
    names = ["=1+1", "'=1+1", "@x", "-1+2", "+x", " =x", '"=x"', "-1", "'tis", "a=b"]
    escaped = escape_formulas(names).tolist()
    assert escaped == [f"'{name}" for name in names[:7]] + names[7:]
    assert unescape_formulas(escaped).tolist() == names
