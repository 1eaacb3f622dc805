"""Graph files as Gephi, igraph, Infomap, Pajek, yEd and Cytoscape write them."""

import pytest
from scipy import sparse

from hiclear.core.errors import InputError
from hiclear.io.networks.views import read_network

PATH_EDGES = {("a", "b"): 0.5, ("b", "c"): 2}
GRAPHML_EDGES = '<edge source="a" target="b"/><edge source="b" target="c"><data key="w">2</data></edge>'
GEXF_NODES = '<nodes><node id="1" label="a"/><node id="2" label="b"/><node id="3" label="c"/></nodes>'
PAJEK_VERTICES = '1 "a"\n2 "b"\n3 "c"\n'
PATH_FILES = {
    "GraphML default for all": '<graphml><key id="w" attr.name="weight"><default>0.5</default></key>'
    f"<graph>{GRAPHML_EDGES}</graph></graphml>",
    "nested GraphML": '<graphml><key id="w" for="edge" attr.name="Weight"><default>0.5</default></key><graph>'
    '<node id="group"><graph><node id="a"/><node id="b"/><edge source="a" target="b" directed="true"/></graph></node>'
    '<node id="c"/><edge source="b" target="c"><data key="w">2</data></edge></graph></graphml>',
    "GEXF default": '<?xml version="1.0"?><gexf xmlns="http://www.gexf.net/1.3"><meta>from graphml</meta><graph>'
    '<attributes class="edge"><attribute id="0" title="Weight" type="float"><default>0.5</default></attribute>'
    f'</attributes>{GEXF_NODES}<edges><edge source="1" target="2" type="directed"/><edge source="2" target="3">'
    '<attvalues><attvalue for="0" value="2"/></attvalues></edge></edges></graph></gexf>',
    "Gephi 0.8": f'<gexf><graph>{GEXF_NODES}<edges><edge source="1" target="2" weight="0.5"/><edge source="2" '
    'target="3"><attvalues><attvalue for="weight" value="2.0"/></attvalues></edge></edges></graph></gexf>',
    "GML": 'Creator\t"yFiles" Version\t2.2 graph [ # a "comment\n'
    'node [ id 1 label "a" size NaN note "two\nlines" ] node [ id 2 label "b" ] node [ id 3 label "c" ]\n'
    "edge [ source 1 target 2 weight 5e-01 ] edge [ source 2 target 3 weight 2E+00 ] ]",
    "Infomap": f"# a path\n*Vertices\n{PAJEK_VERTICES}*Links\n# source target weight\n1 2 0.5\n2 3 2 # last\n",
    "Pajek from 0": '*Vertices 3\n0 "a"\n1 "b"\n2 "c"\n*Edges\n0 1 0.5 c Blue\n1 2 2\n',
    "Pajek relations": f'*Vertices 3\n{PAJEK_VERTICES}*Arcs :1 "x"\n*Arcs\n1: 1 2 0.5\n2: 2 3 2\n',
    "Pajek project": "*Partition p\n*Vertices 3\n1\n1\n2\n"
    f"*Network n\n*Vertices 3\n{PAJEK_VERTICES}*Matrix\n0 0.5 0\n0 0\n2 0 0 0\n*Vector v\n*Vertices 3\n1\n2\n3\n",
    "two-mode matrix": '*Vertices 3 1\n1 "b"\n2 "a"\n3 "c"\n*Matrix\n0.5 2\n',
}


def read_edge_weights(directory, text, name="network", **options):
    """Return the sorted node names, and the weight of each sorted pair."""
    (directory / name).write_text(text)
    network = read_network(directory / name, **options)
    entries = sparse.dok_array(network.matrix).items()
    return sorted(network.names), {tuple(sorted(network.names[list(pair)])): weight for pair, weight in entries}


@pytest.mark.parametrize("dialect", PATH_FILES)
def test_each_dialect_gives_the_same_network(tmp_path, dialect):
    assert read_edge_weights(tmp_path, PATH_FILES[dialect]) == (["a", "b", "c"], PATH_EDGES)


def test_gml_labels_that_look_like_numbers_are_kept(tmp_path):
    text = 'graph [ node [ id 0 label "5e-05" ] node [ id 1 label "# NaN" ] edge [ source 0 target 1 weight 5e-05 ] ]'
    assert read_edge_weights(tmp_path, text)[1] == {("# NaN", "5e-05"): 5e-05}


@pytest.mark.parametrize(
    ("name", "format", "text", "nodes", "edges"),
    [
        ("a.sif", None, "1 pp 2 3\n2 pd 3\n9\n", "1|2|3|9", {("1", "2"): 1, ("1", "3"): 1, ("2", "3"): 1}),
        ("a.sif", None, "TP 53\t-1\tMDM 2\n", "MDM 2|TP 53", {("MDM 2", "TP 53"): 1}),
        ("a.txt", "sif", "1 pp 2\n", "1|2", {("1", "2"): 1}),
        ("a.sif", None, "a pp b 0.5\nb pp c 2\n", "a|b|c", PATH_EDGES),
        ("a.sif", None, "a b 0.5\nb c 2\n", "a|b|c", PATH_EDGES),
        ("a.sif", None, "a b\n", "a|b", {("a", "b"): 1}),
        ("a.txt", None, "1 x 2\n2 y 1\n", "1|2|x|y", {("1", "x"): 2, ("2", "y"): 1}),
    ],
)
def test_sif_is_distinguished_from_edge_lists(tmp_path, name, format, text, nodes, edges):
    assert read_edge_weights(tmp_path, text, name, format=format) == (nodes.split("|"), edges)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1 binds 2\n2 binds 3\n3 binds 1\n4 binds 1\n", "specify --format sif or --format edges"),
        ("a pp b c\n" + "b pp c\nc pp a\n" * 3, "line 1: the number of fields is 4"),
        ("source,target,weight\na,b,#DIV/0!\n" + "c,d,1\n" * 5, "line 2: column 3 holds '#DIV/0!'"),
        ("source;target;weight\n" + "a;b;1.234,5\n" * 5, "line 2: column 3 holds '1.234,5'"),
        ("<graphml><graph/><graph/></graphml>", "2 top-level graphs"),
        ("<graphml><graph><hyperedge/></graph></graphml>", "hyperedges"),
        ('<graphml><graph><edge source="a"/></graph></graphml>', "has no target"),
        ("*Vertices 2\n*Edges\n1 2 0,5\n", "its weight is '0,5'"),
        ("*Vertices 2\n*Edges\n1 3\n", "declares 2 vertices"),
        ("*Vertices 2\n*Matrix\n0 1 1\n", "has 3 values, not 2 by 2"),
        ("*Vertices 2\n*Multilayer\n1 1 2 2 1\n", r"\*multilayer"),
        ("*Network a\n*Vertices 2\n*Edges\n1 2\n" * 2, "only one network"),
    ],
    ids=range(12),
)
def test_unsupported_or_ambiguous_graphs_are_rejected(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        read_edge_weights(tmp_path, text)
