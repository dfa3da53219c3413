//! The form for each part of the manifest.

mod arguments;
mod auth;

pub use arguments::{arguments, split_context};
pub use auth::{AUTH_TYPES, credentials};

use super::part::{Kind, Layout, Part, Parts, Rows, Typing};

/// Without its endpoints.
pub fn integration() -> Vec<Part> {
    let name = |example| Part::line("name", "Name").required().code().example(example).span(5);
    let entry = vec![
        Part::line("name", "Key").required().example("comprehensive").span(6),
        Part::line("value", "Value").required().example("COMP").span(6),
    ];
    let entries = Part::rows("value", "Entries", "entry", Layout::Table, entry).required();
    let spaces = [("plus", "As + (web forms)"), ("percent", "As %20")];
    vec![
        Part::section("Connection", vec![
            Part::line("name", "Name").required().example("Order system").span(4),
            Part::line("base_url", "Base URL").required().code().example("https://api.example.com/v2").span(8)
                .hint("Every endpoint’s path is added to this."),
            auth::auth(),
        ]),
        Part::section("Shared by every endpoint", vec![
            headers("Default headers").hint("Sent with every request."),
            Part::more("Variables", vec![
                Part::rows("secrets", "Secret variables", "secret", Layout::Map, vec![
                    name("SIGNING_KEY"),
                    Part::secret("value", "Value", 1).span(7),
                ]).hint("Stored encrypted, and never shown again. Write {{ secret.NAME }} in a template."),
                Part::rows("static", "Static variables", "static variable", Layout::Map, vec![
                    name("BRANCH"),
                    Part::text("value", "Value", 1).required().span(7),
                ]).hint("Fixed values that are no secret. Write {{ static.NAME }} in a template."),
            ]),
            Part::more("Lookup tables", vec![
                Part::rows("lookups", "Tables", "lookup table", Layout::Map, vec![
                    Part::line("name", "Table name").required().code().example("cover_codes").span(6),
                    entries,
                ]).hint("Turn what a customer says into the code that the API wants: {{ cover | lookup: \"cover_codes\" }}."),
            ]),
            Part::more("Certificates and encoding", vec![
                auth::tls(),
                Part::choice("path_spaces", "Spaces in a path", &spaces).span(6),
            ]),
        ]),
    ]
}

/// Without its tool.
pub fn endpoint() -> Vec<Part> {
    let methods = ["GET", "POST", "PUT", "PATCH", "DELETE"].map(|method| (method, method));
    const NOT_GET: &[&str] = &["POST", "PUT", "PATCH", "DELETE"];
    let verdicts =
        [("rejected", "Declined by the system"), ("succeeded", "A success"), ("reauthenticate", "An expired token")];
    vec![
        Part::section("Request", vec![
            Part::line("name", "Name").required().example("Look up an order").span(8),
            Part::choice("format", "Content format", &[("json", "JSON"), ("form", "Form"), ("xml", "XML")]).span(4),
            Part::choice("method", "HTTP method", &methods).span(3),
            Part::line("path", "Path").required().code().example("/orders/{{order_number}}").span(9)
                .hint("A name in {{ }} becomes a parameter, which the agent fills in."),
            Part::when("method", NOT_GET, vec![
                Part::text("body", "Body template", 6).code()
                    .hint("Leave it empty, and it is written for you from the tool’s parameters. Values are escaped for you."),
                Part::new("write_body", "Write it from the parameters", Kind::Button),
            ]),
            headers("Headers").hint("Added to the integration’s default headers. An empty value takes a default away."),
            Part::more("More request options", vec![
                Part::rows("query", "Query rows", "query row", Layout::Map, pair("status", "{{ status }}"))
                    .hint("A row that comes out empty is not sent. GET and DELETE send other parameters in the query anyway."),
                Part::when("method", NOT_GET, vec![
                    Part::tick("body_from_parameters", "Build the body from the parameters")
                        .hint("In place of a template: sends each parameter that the path, query and headers do not use."),
                    Part::tick("read_only", "Only looks something up")
                        .hint("For a search or a GraphQL query that is sent by POST but changes nothing."),
                ]),
                Part::line("timeout_seconds", "Timeout in seconds").example("15").hint("From 1 to 60.").span(4),
            ]),
        ]),
        Part::section("Answer", vec![
            conditions("success", "Success conditions", "body.ok")
                .hint("Any 2xx answer is a success, unless one of these fails."),
            Part::more("More answer options", vec![
                Part::choice("response_format", "Response format", &[("json", "JSON or text"), ("xml", "XML")]).span(4),
                Part::rows("outcome_rules", "Outcome rules", "outcome rule", Layout::Objects, vec![
                    conditions("when", "When", "status").required(),
                    Part::choice("then", "Treat the answer as", &verdicts).span(6),
                    Part::line("message_from", "Take the message from").code().example("body.error.message").span(6),
                ]).hint("Tried in order before the usual judgement, for an API whose status does not tell the truth."),
            ]),
        ]),
    ]
}

pub fn tool() -> Vec<Part> {
    let values = |key, label, noun, column, example: &'static str| {
        Part::rows(
            key,
            label,
            noun,
            Layout::Values,
            vec![Part::line("value", column).required().code().example(example)],
        )
    };
    vec![
        Part::section("What the agent sees", vec![
            Part::line("name", "Tool name").code().example("look_up_order").span(6),
            description(),
            nested("parameters", "Parameters", "parameter", || parameter(Level::Top))
                .hint("What the agent must find out before it calls. Give an example in each description."),
        ]),
        Part::section("What the agent gets back", vec![
            values("response_fields", "Response fields", "response field", "Field", "status")
                .hint("With none, the agent gets the whole answer. It is easiest to tick them in a real answer, under Test."),
            Part::more("More response options", vec![
                values("sensitive_fields", "Sensitive fields", "sensitive field", "Field", "customer.iban")
                    .hint("The agent gets these, but the log does not keep them."),
                values("response_headers", "Response headers", "response header", "Header", "Location"),
                Part::line("max_items", "Longest list").hint("Lists are cut to this many items.").span(6),
            ]),
        ]),
        Part::section("Control", vec![
            Part::tick("require_approval", "Require human approval")
                .hint("Each call waits under Approvals, and nothing is sent until a person approves it."),
        ]),
    ]
}

/// Without its tools and custom actions.
pub fn agent() -> Vec<Part> {
    vec![Part::section(
        "",
        vec![
            Part::line("name", "Name").required().example("support").hint("Used in logs and policies.").span(6),
            Part::line("title", "Title").example("Order helper").hint("Optional. Custom actions send it.").span(6),
        ],
    )]
}

pub fn action() -> Vec<Part> {
    let methods = [("GET", "Only looks something up"), ("POST", "Sends or changes something")];
    vec![Part::section(
        "Action",
        vec![
            Part::line("label", "Label")
                .required()
                .example("Check an order")
                .hint("The tool is named after it, like check_an_order.")
                .span(6),
            Part::choice("method", "What it does", &methods).span(6),
            description(),
            Part::line("url", "URL").required().code().example("https://hooks.example.com/orders/lookup"),
            Part::rows(
                "fields",
                "Fields",
                "field",
                Layout::Objects,
                vec![
                    Part::line("name", "Name").required().code().example("order_number").span(4),
                    Part::text("description", "Description", 1).example("What to ask for").span(6),
                    Part::tick("required", "Required").span(2),
                ],
            )
            .hint("What the agent must find out. Each is sent as text."),
            Part::group(
                "auth_header",
                "Header",
                vec![
                    Part::line("name", "Header name").required().code().example("X-Api-Key").span(5),
                    Part::secret("value", "Header value", 1).span(7),
                ],
            )
            .hint("Optional, for a key. It is sent exactly as given."),
        ],
    )]
}

pub fn policy() -> Vec<Part> {
    let effects = [("hold", "Hold for a person to approve"), ("refuse", "Refuse")];
    let scopes = [("conversation", "Conversation"), ("agent", "Agent"), ("firm", "Firm")];
    let fields = "All must hold. A field is tool, integration, agent, channel, method, writes, arguments.NAME or \
                  context.NAME.";
    let rule = vec![
        Part::line("name", "Name").required().example("Large refunds").span(6),
        Part::choice("effect", "Effect", &effects).span(6),
        conditions("when", "Conditions", "arguments.amount").hint(fields),
        Part::text("message", "Message", 2)
            .example("A colleague has to confirm this refund.")
            .hint("What the agent is told."),
    ];
    let limit = vec![
        Part::literal("max", "At most", Typing::Spelling).required().span(4),
        Part::choice("per", "For each", &scopes).span(4),
        Part::line("seconds", "Within seconds").required().suggest("windows").hint("An hour is 3600.").span(4),
        Part::line("sum", "Add up this argument")
            .code()
            .suggest("fields")
            .hint("Such as arguments.amount. Leave it empty to count calls."),
    ];
    let optional = "Optional. With a limit, the policy applies only once a call would take the total past it.";
    vec![Part::section("Rule", rule), Part::section("Limit", vec![Part::group("limit", "", limit).hint(optional)])]
}

const OPERATORS: [(&str, &str); 9] = [
    ("equals", "equals"),
    ("not_equals", "does not equal"),
    ("one_of", "is one of"),
    ("contains", "contains"),
    ("matches", "matches the pattern"),
    ("greater_than", "is greater than"),
    ("less_than", "is less than"),
    ("present", "is present"),
    ("empty", "is empty"),
];

#[derive(Clone, Copy, PartialEq)]
enum Level {
    Top,
    Property,
    Item,
}

fn parameter(level: Level) -> Vec<Part> {
    let types = [
        ("string", "Text"),
        ("integer", "Whole number"),
        ("number", "Number"),
        ("boolean", "Yes or no"),
        ("array", "List"),
        ("object", "Object"),
    ];
    let styles = [
        ("", "The usual"),
        ("repeat", "a=1&a=2"),
        ("comma", "a=1,2"),
        ("pipe", "a=1|2"),
        ("space", "a=1+2"),
        ("brackets", "a[]=1&a[]=2"),
    ];
    let mut options = vec![
        Part::literal("enum", "Allowed values", Typing::Choices).example("Such as open, closed").span(6),
        Part::literal("default", "Default", Typing::Parameter).span(6),
        Part::when(
            "type",
            &["integer", "number"],
            vec![
                Part::literal("minimum", "Minimum", Typing::Spelling).span(6),
                Part::literal("maximum", "Maximum", Typing::Spelling).span(6),
            ],
        ),
        Part::when(
            "type",
            &["string"],
            vec![Part::line("pattern", "Pattern").code().example("Such as ^POL-\\d+$").span(6)],
        ),
        Part::when("type", &["array"], vec![Part::choice("style", "List style", &styles).span(6)]),
        Part::when("type", &["string", "array"], vec![Part::line("max_length", "Maximum length").span(6)]),
        Part::line("format", "Format").example("Such as date").hint("A hint for the model.").span(6),
        Part::line("wire_name", "Wire name").code().hint("The API’s name for it, if that differs.").span(6),
    ];
    if level == Level::Top {
        let hint = "Filled in by the caller’s system and hidden from the model, so it cannot ask for another record.";
        options.push(Part::line("from_context", "From context").code().example("Such as customer.email").hint(hint));
    }
    options.push(Part::tick("sensitive", "Sensitive").hint("Sent, but masked in the log."));
    let (kind, about) = (Part::choice("type", "Type", &types), Part::text("description", "Description", 1));
    let mut parts = match level {
        Level::Item => vec![kind.span(4), about.span(8)],
        _ => {
            let name = Part::line("name", "Name").required().code().span(5);
            vec![name, kind.span(4), Part::tick("required", "Required").span(3), about]
        }
    };
    let items = Part::new("items", "Each item", Kind::Group(Parts::Recursive(|| parameter(Level::Item)))).required();
    parts.extend([
        Part::when("type", &["array"], vec![items]),
        Part::when(
            "type",
            &["object"],
            vec![
                nested("properties", "Properties", "property", || parameter(Level::Property))
                    .hint("With none, it takes any keys."),
            ],
        ),
        Part::more("Limits and options", options),
    ]);
    parts
}

fn nested(key: &'static str, label: &'static str, noun: &'static str, row: fn() -> Vec<Part>) -> Part {
    Part::new(key, label, Kind::Rows(Rows { layout: Layout::Objects, noun: noun.into(), parts: Parts::Recursive(row) }))
}

fn description() -> Part {
    Part::text("description", "Description", 3).required()
        .example("Look up an order’s status. Use it when a customer asks where an order is, once they have given its number.")
        .hint("All that the model has to go on. Say what it does, when to use it, and what to ask the customer first.")
}

fn conditions(key: &'static str, label: &'static str, example: &'static str) -> Part {
    Part::rows(key, label, "condition", Layout::Objects, condition(example))
}

pub fn condition(example: &'static str) -> Vec<Part> {
    const WITH_VALUE: &[&str] = &["equals", "not_equals", "one_of", "contains", "matches", "greater_than", "less_than"];
    vec![
        Part::line("field", "Field").required().code().example(example).suggest("fields").span(4),
        Part::choice("op", "Comparison", &OPERATORS).span(4),
        Part::when(
            "op",
            WITH_VALUE,
            vec![Part::literal("value", "Value", Typing::Operator).code().suggest("values").span(4)],
        ),
    ]
}

fn headers(label: &'static str) -> Part {
    Part::rows("headers", label, "header", Layout::Map, pair("X-Origin", "agent"))
}

fn pair(name: &'static str, value: &'static str) -> Vec<Part> {
    vec![
        Part::line("name", "Name").required().code().example(name).span(5),
        Part::text("value", "Value", 1).required().code().example(value).span(7),
    ]
}
