//! Escaping, left-out values and validity in each format.

use errand_template::Escaping::{Form, Json, Text, Xml};

use crate::{fails, gives};

#[test]
fn json_is_escaped_compact_and_in_order() {
    let arguments = r#"{"v": "a\"b\\\n\u0001é", "n": 18.40, "o": {"z": 9007199254740993, "a": [1e400, -0]}, "k": "x"}"#;
    let (text, object) = (r#"["a\"b\\\n\u0001é"]"#, r#"{"z":9007199254740993,"a":[1e+400,-0]}"#);
    gives(
        Json,
        arguments,
        &[
            ("[{{ v | json }}]", text),
            ("[{{ v }}]", text),
            (r#"["{{ v }}"]"#, text),
            (r#"["{{ v | raw }}"]"#, text),
            (r#"["{{ k | json }}"]"#, r#"["\"x\""]"#),
            ("\u{feff}{\r\n \"z\": {{ n }},\t\"a\": \"b c\"\n}\n", r#"{"z":18.40,"a":"b c"}"#),
            ("{{ o }}", object),
            ("{% assign copy = o | default: 1 %}{{ copy | json }}", object),
            (r#"{"a":{"b":{{ n }}}}"#, r#"{"a":{"b":18.40}}"#),
            ("{{{ k }}: 1}", r#"{"x":1}"#),
            (r#"{{% if k %}"a": 1{% endif %}}"#, r#"{"a":1}"#),
            (r#"{"a": {{ static.FRAGMENT | raw }}}"#, r#"{"a":[1,2]}"#),
            (r#"["\\{{ k }}", "\u0041{{ k }}"]"#, r#"["\\x","\u0041x"]"#),
            (r#"{% capture c %}<{{ k | json }}>{% endcapture %}[{{ c }}]"#, r#"["<\"x\">"]"#),
            ("{% capture c %}{{ k }}, {{ n }}{% endcapture %}[{{ c }}]", r#"["x, 18.40"]"#),
        ],
    );
}

#[test]
fn json_drops_what_was_left_out() {
    gives(
        Json,
        r#"{"e": "", "o": {"a": null}}"#,
        &[
            (r#"{"a": {{ v }}}"#, "{}"),
            (
                r#"{"a": "{{ v }}", "b": 1, "c": {{ v | trim | json }}, "d": null, "e": "{{ v | json }}"}"#,
                r#"{"b":1,"d":null}"#,
            ),
            (r#"{"a": {"b": {{ v | raw }}}, "c": [{{ v }}, "{{ v }}"]}"#, r#"{"a":{},"c":[null,null]}"#),
            (r#"{"a": "to {{ v }}", "b": "{{ v }}{{ v }}", "c": "{{ v }} "}"#, r#"{"a":"to ","b":"","c":" "}"#),
            (r#"{"a": {{ e }}, "b": "{{ e }}", "c": {{ o }}}"#, r#"{"a":"","b":"","c":{"a":null}}"#),
            (r#"{"size": {{ o.size }}, "first": {{ o.first }}}"#, "{}"),
            (r#"{"a": {{ v }}, "a": {{ e }}}"#, r#"{"a":""}"#),
            (r#"{"a": "{% if e %}{{ v }}{% endif %}"}"#, "{}"),
        ],
    );
}

#[test]
fn filters_make_nothing_of_what_was_left_out() {
    gives(
        Json,
        r#"{"n": 2, "o": {}}"#,
        &[
            (
                r#"{"a": {{ v | times: 100 | to_int }}, "b": "{{ v | upcase }}", "c": {{ v | split: "," | json }}}"#,
                "{}",
            ),
            (r#"{"a": {{ o.tip | plus: 1.5 }}, "b": {{ v | append: static.BRANCH }}}"#, "{}"),
            (
                r#"{"a": {{ v | plus: n }}, "b": {{ 3 | minus: v }}, "c": {{ n | times: 100 }}}"#,
                r#"{"a":2,"b":3,"c":200}"#,
            ),
            (
                r#"{"a": {{ v | default: 1 | times: 5 }}, "b": {{ v | size }}, "c": {{ v | at_least: 1 }}}"#,
                r#"{"a":5,"b":0,"c":1}"#,
            ),
        ],
    );
    gives(Form, "{}", &[("a={{ v | times: 100 }}&b=1", "b=1")]);
    gives(Xml, "{}", &[("<a><b>{{ v | times: 100 }}</b></a>", "<a></a>")]);
}

#[test]
fn xml_drops_a_plain_element_whose_value_was_left_out() {
    gives(
        Xml,
        r#"{"e": ""}"#,
        &[
            ("<a><b>{{ v }}</b><c>{{ v | xml_escape }}</c><d>{{ e }}</d></a>", "<a><d></d></a>"),
            (r#"<a xmlns:p="u"><p:b>{{ v }}</p:b>{{ v }}</a>"#, r#"<a xmlns:p="u"></a>"#),
            (
                r#"<a><b c="1">{{ v }}</b><d>x{{ v }}</d><e>{{ v }}{{ 1 }}</e></a>"#,
                r#"<a><b c="1"></b><d>x</d><e>1</e></a>"#,
            ),
            ("<a><b><c/>{{ v }}</b><d>>{{ v }}</d></a>", "<a><b><c/></b><d>></d></a>"),
            ("<a>{{ v }}</a>", "<a></a>"),
            ("<a {{ v | raw }}><b>{{ v | raw }}</b></a>", "<a ></a>"),
        ],
    );
}

#[test]
fn invalid_json_is_refused() {
    fails(
        Json,
        r#"{"v": "not json", "k": "admin", "e": ""}"#,
        &[
            ("[{{ v | raw }}]", "not valid JSON"),
            ("[1 2]", "out of place"),
            ("[1,]", "a comma has nothing after it"),
            ("{} {}", "out of place"),
            ("", "ends before"),
            ("[{{ v }}{{ v }}]", "out of place"),
            (r#"["\{{ e }}", "x"]"#, "follows a backslash"),
            (r#"["\u00{{ 22 }}"]"#, "follows a backslash"),
            (r#"{"\u0061dmin": false, "{{ k }}": true}"#, "same key twice"),
        ],
    );
}

#[test]
fn forms_are_encoded_and_drop_what_was_left_out() {
    gives(
        Form,
        r#"{"v": "a b&c=d+é\n", "e": "", "h": "41"}"#,
        &[
            ("a={{ v }}&b={{ v | url_encode }}", "a=a+b%26c%3Dd%2B%C3%A9%0A&b=a+b%26c%3Dd%2B%C3%A9%0A"),
            ("  a = 1 \r\n\n  b=x y é&&c=%20+\n", "a=1&b=x+y+%C3%A9&c=%20+"),
            ("a={{ no }}&b={{ e }}\nc= {{ no | url_encode }} \nd=x{{ no }}&e={{ no | raw }}", "b=&d=x"),
            ("a={{ no }}", ""),
            ("a=5%{{ h }}&b=%4{{ 1 }}", "a=5%2541&b=%2541"),
            ("m[{{ h }}]=1&m[{{ h }}]=2", "m[41]=1&m[41]=2"),
            ("{{ 'a=1&b=2' | raw }}", "a=1&b=2"),
        ],
    );
    fails(
        Form,
        r#"{"v": "a][b", "k": "amount"}"#,
        &[
            ("a=1&b", "no `=`"),
            ("={{ v }}", "no key"),
            ("m[{{ v }}]=1", "bracket"),
            ("amount=5&{{ k }}=500", "already has"),
        ],
    );
}

#[test]
fn xml_is_escaped_for_its_place() {
    gives(
        Xml,
        r#"{"v": "<&\"'>", "w": "a\r\n\tb", "c": "]]>", "d": "-->", "k": "item"}"#,
        &[
            ("<a>{{ v }}{{ no }}</a>", "<a>&lt;&amp;&quot;&#39;&gt;</a>"),
            ("<a>{{ '<' | xml_escape }}{{ '<' | escape }}</a>", "<a>&lt;&lt;</a>"),
            ("<a b='{{ w }}'>{{ w | xml_escape }}</a>", "<a b='a&#13;&#10;&#9;b'>a&#13;\n\tb</a>"),
            ("<a><![CDATA[{{ v }}]]></a>", "<a><![CDATA[<&\"'>]]></a>"),
            ("<a><![CDATA[{{ c }}]]></a>", "<a><![CDATA[]]>]]&gt;<![CDATA[]]></a>"),
            ("<a><![CDATA[{{ '<' | xml_escape }}]]></a>", "<a><![CDATA[&lt;]]></a>"),
            ("<a><!--{{ d }}--></a>", "<a><!--&#45;&#45;&gt;--></a>"),
            ("<{{ k }}>{{ '<b/>' | raw }}</{{ k }}>", "<item><b/></item>"),
            (
                "{% assign x = 1 %}\n<?xml version='1.0' encoding='utf-8'?><a/>",
                "<?xml version='1.0' encoding='utf-8'?><a/>",
            ),
            ("<!DOCTYPE a SYSTEM 'a[1].dtd'><a>{{ k }}</a>", "<!DOCTYPE a SYSTEM 'a[1].dtd'><a>item</a>"),
        ],
    );
}

#[test]
fn ill_formed_xml_is_refused() {
    fails(
        Xml,
        r#"{"bell": "\u0007", "v": "a b='1'"}"#,
        &[
            ("<a>", "never closed"),
            ("<a/><b/>", "outside its one root"),
            ("<a></b>", "does not match"),
            ("<a>&nbsp;</a>", "no known entity"),
            ("<s:a/>", "xmlns"),
            ("<a>{{ bell }}</a>", "cannot carry"),
            ("<a>{{ bell | raw }}</a>", "not well-formed"),
            ("<a>&{{ 'lt' }};</a>", "follows `&`"),
            ("<{{ v }}/>", "no plain name"),
            ("<?x {{ v }}?><a/>", "nothing can be escaped"),
            ("<!DOCTYPE a [<!ENTITY b 'c'>]><a/>", "DOCTYPE"),
            ("<?xml version='1.0' encoding='ISO-8859-1'?><a/>", "UTF-8"),
            ("{% for i in (1..50000) %}<a>{% endfor %}", "too deeply"),
            ("<{{ secret.KEY }}></a>", "does not match"),
        ],
    );
}

#[test]
fn text_is_left_as_it_is() {
    gives(
        Text,
        r#"{"v": "\"<&{{ secret.KEY }}"}"#,
        &[
            (" {{ v }} {{ no }}", " \"<&{{ secret.KEY }} "),
            ("{{ call.id }} {{ call.channel }} {{ call.timestamp }} {{ static.BRANCH }}", "call-1 web 1800000000 014"),
            ("{{ request.method }} {{ request.path }} {{ request.body }}", "POST /orders?a=1 {}"),
        ],
    );
}
