//! All that a harness may send to a provider. Whatever is not listed here is refused, by name.
//!
//! So a provider's next feature is closed until it is added. What must stay closed: tools that run at
//! the provider, addresses that it would fetch, ids of things that it keeps, other models, work that
//! outlives the call, and whatever is billed beyond the tokens.

use serde_json::{Value, json};

use self::Shape::{
    Any, Count, Fields, File, Id, Labels, List, OneOf, Schema, Tagged, TextOr, Turn,
};
use super::issued::IssuedNames;
use crate::model::message::{Message, Request};
use crate::model::wire::items;
use crate::text;
use crate::types::{Attachment, ProviderApi};

/// Names parted by spaces, and their shape. A name that ends in `*` stands for any that begins so.
type Named = &'static [(&'static str, &'static Shape)];

/// What a value may be. Any may be null.
enum Shape {
    Any,
    /// A whole number from 1.
    Count,
    /// Any value without a `$ref` to another document.
    Schema,
    /// An object of plain values.
    Labels,
    OneOf(&'static str),
    /// An image or a document that came in the request itself.
    File,
    /// Of something that the provider gave to this task.
    Id,
    Fields(Named),
    /// The same, or a field that the provider attached to a turn of this task's.
    Turn(Named),
    /// An object, by its `type`. The first stands for one that has none.
    Tagged(Named),
    List(&'static Shape),
    TextOr(&'static Shape),
}

const SAMPLING: &str = "model stream temperature top_p top_k min_p top_a typical_p seed stop \
    stop_sequences presence_penalty frequency_penalty repetition_penalty repeat_penalty logit_bias \
    logprobs top_logprobs parallel_tool_calls reasoning_effort reasoning include_reasoning thinking \
    enable_thinking think verbosity truncation stream_options usage user safety_identifier store \
    prompt_cache_key prompt_cache_retention cache_prompt";
const CACHING: &str = "cache_control prompt_cache_breakpoint";

const BETAS: &str = "prompt-caching-* extended-cache-ttl-* interleaved-thinking-* effort-* tools-* \
    fine-grained-tool-streaming-* token-efficient-tools-* structured-outputs-* output-128k-* \
    max-tokens-* context-1m-* context-management-* pdfs-* computer-use-* claude-code-*";

/// Others cost more than the listed price.
static SERVICE_TIER: Shape = OneOf("auto default flex standard_only");

static TOOL_CHOICE: Shape =
    TextOr(&Tagged(&[("function custom allowed_tools auto any tool none", &Any)]));

static CHAT: Shape = Fields(&[
    (SAMPLING, &Any),
    (CACHING, &Any),
    ("function_call prediction grammar guided_choice guided_regex guided_grammar", &Any),
    ("n max_tokens max_completion_tokens", &Count),
    ("response_format json_schema guided_json structured_outputs functions", &Schema),
    ("messages", &List(&CHAT_MESSAGE)),
    (
        "tools",
        &List(&Tagged(&[(
            "function custom",
            &Fields(&[("type function custom", &Schema), (CACHING, &Any)]),
        )])),
    ),
    ("tool_choice", &TOOL_CHOICE),
    ("modalities", &List(&OneOf("text"))),
    ("service_tier", &SERVICE_TIER),
    ("metadata", &Labels),
    ("prompt_cache_options", &Fields(&[("mode ttl", &Any)])),
    ("chat_template_kwargs", &Fields(&[("enable_thinking thinking reasoning_effort", &Any)])),
]);

static CHAT_MESSAGE: Shape = Turn(&[
    ("role name tool_call_id refusal annotations function_call parsed", &Any),
    ("reasoning reasoning_content reasoning_details thinking_blocks extra_content", &Any),
    ("provider_specific_fields", &Any),
    (CACHING, &Any),
    ("content", &TextOr(&List(&CHAT_PART))),
    ("tool_calls", &List(&Turn(&[("id type index function custom extra_content", &Any)]))),
]);

static CHAT_PART: Shape = Tagged(&[
    ("text refusal", &Fields(&[("type text refusal", &Any), (CACHING, &Any)])),
    (
        "image_url",
        &Fields(&[
            ("type", &Any),
            (CACHING, &Any),
            ("image_url", &Fields(&[("url", &File), ("detail format", &Any)])),
        ]),
    ),
    (
        "file",
        &Fields(&[
            ("type", &Any),
            (CACHING, &Any),
            ("file", &Fields(&[("file_data", &File), ("filename format", &Any)])),
        ]),
    ),
]);

static RESPONSES: Shape = Fields(&[
    (SAMPLING, &Any),
    ("instructions max_tool_calls", &Any),
    ("max_output_tokens", &Count),
    ("text", &Schema),
    ("input", &TextOr(&List(&RESPONSES_ITEM))),
    ("tools", &RESPONSES_TOOLS),
    ("tool_choice", &TOOL_CHOICE),
    ("previous_response_id", &Id),
    ("include", &List(&OneOf("reasoning.encrypted_content message.output_text.logprobs"))),
    ("background", &OneOf("false")),
    ("service_tier", &SERVICE_TIER),
    ("metadata client_metadata", &Labels),
    ("prompt_cache_options", &Fields(&[("mode ttl", &Any)])),
]);

/// The caller runs these itself.
static RESPONSES_TOOLS: Shape = List(&Tagged(&[
    ("function custom local_shell apply_patch", &Schema),
    ("namespace", &Fields(&[("type name description", &Any), ("tools", &RESPONSES_TOOLS)])),
]));

static RESPONSES_ITEM: Shape = Tagged(&[
    ("message", &Fields(&[("type id role status phase", &Any), ("content", &RESPONSES_CONTENT)])),
    (
        "function_call custom_tool_call local_shell_call apply_patch_call",
        &Fields(&[(
            "type id call_id name namespace caller status arguments parsed_arguments input action operation",
            &Any,
        )]),
    ),
    (
        "function_call_output custom_tool_call_output local_shell_call_output apply_patch_call_output",
        &Fields(&[("type id call_id name namespace status", &Any), ("output", &RESPONSES_CONTENT)]),
    ),
    (
        "reasoning",
        &Fields(&[
            ("type status summary content encrypted_content format signature", &Any),
            ("id", &Id),
        ]),
    ),
    ("additional_tools", &Fields(&[("type id role", &Any), ("tools", &RESPONSES_TOOLS)])),
    ("item_reference", &Fields(&[("type", &Any), ("id", &Id)])),
]);

static RESPONSES_CONTENT: Shape = TextOr(&List(&Tagged(&[(
    "input_text output_text text refusal input_image input_file",
    &Fields(&[
        ("type text refusal annotations logprobs parsed detail filename", &Any),
        (CACHING, &Any),
        ("image_url file_data", &File),
    ]),
)])));

static MESSAGES: Shape = Fields(&[
    (SAMPLING, &Any),
    (CACHING, &Any),
    ("max_tokens", &Count),
    ("output_config", &Fields(&[("effort format", &Schema)])),
    ("output_format", &Schema),
    ("system", &BLOCKS),
    ("messages", &List(&Fields(&[("role", &Any), ("content", &BLOCKS)]))),
    // The caller runs these itself.
    ("tools", &List(&Tagged(&[("custom bash_2* text_editor_2* computer_2* memory_2*", &Schema)]))),
    ("tool_choice", &TOOL_CHOICE),
    ("context_management", &Fields(&[("edits", &List(&Tagged(&[("clear_*", &Any)])))])),
    ("service_tier", &SERVICE_TIER),
    ("metadata", &Labels),
]);

static BLOCKS: Shape = TextOr(&List(&BLOCK));

static BLOCK: Shape = Tagged(&[
    ("text", &Fields(&[("type text citations parsed_output", &Any), (CACHING, &Any)])),
    ("thinking redacted_thinking", &Fields(&[("type thinking signature data", &Any)])),
    ("tool_use", &Fields(&[("type id name input caller", &Any), (CACHING, &Any)])),
    (
        "tool_result search_result",
        &Fields(&[
            ("type tool_use_id is_error status source title citations", &Any),
            (CACHING, &Any),
            ("content", &BLOCKS),
        ]),
    ),
    (
        "image document",
        &Fields(&[("type title context citations", &Any), (CACHING, &Any), ("source", &SOURCE)]),
    ),
]);

static SOURCE: Shape = Tagged(&[
    ("base64", &Fields(&[("type media_type", &Any), ("data", &File)])),
    ("text", &Fields(&[("type media_type data", &Any)])),
    ("content", &Fields(&[("type", &Any), ("content", &BLOCKS)])),
]);

static EMBEDDINGS: Shape = Fields(&[
    ("model dimensions encoding_format user input_type", &Any),
    // Text or tokens, and no parts.
    ("input", &TextOr(&List(&TextOr(&List(&TextOr(&OneOf(""))))))),
]);

/// The provider's record of a turn, which `ctx.chat` hands out and takes back, in any API.
static RECORD: Shape = Tagged(&[
    ("assistant", &CHAT_MESSAGE),
    ("reasoning.*", &Any),
    ("text thinking redacted_thinking tool_use", &BLOCK),
    ("message reasoning function_call", &RESPONSES_ITEM),
]);

/// The error is for the harness.
pub fn check(
    api: ProviderApi,
    body: &Value,
    betas: Option<&str>,
    issued: &IssuedNames,
) -> Result<(), String> {
    let mut betas = betas.into_iter().flat_map(|names| names.split(',')).map(str::trim);
    if let Some(beta) = betas.find(|beta| !beta.is_empty() && !is_among(beta, BETAS)) {
        return Err(closed(&format!("the beta `{beta}`")));
    }
    // With nothing but an id, an item of Responses names one that the provider keeps.
    let mut bare =
        items(&body["input"]).filter(|item| item["type"].is_null() && item["role"].is_null());
    bare.try_for_each(|item| Id.check(&item["id"], "input[].id", issued))?;
    let shape = match api {
        _ if !body.is_object() => return Err("the request must be a JSON object".into()),
        ProviderApi::Chat => &CHAT,
        ProviderApi::Responses => &RESPONSES,
        ProviderApi::Messages => &MESSAGES,
        ProviderApi::Embeddings => &EMBEDDINGS,
    };
    shape.check(body, "", issued)
}

/// The same, for the parts of a request of `ctx`'s that the harness writes freely.
pub fn check_built(request: &Request, issued: &IssuedNames) -> Result<(), String> {
    request.tools.iter().try_for_each(|tool| Schema.check(&tool.parameters, "tools[]", issued))?;
    request.messages.iter().try_for_each(|message| match message {
        Message::User { .. } => CHAT_MESSAGE.check(&json!(message), "messages[]", issued),
        Message::Assistant(turn) => turn
            .reasoning
            .iter()
            .try_for_each(|item| RECORD.check(item, "messages[].reasoning[]", issued)),
        Message::System { .. } | Message::Tool { .. } => Ok(()),
    })
}

impl Shape {
    fn check(&self, value: &Value, path: &str, issued: &IssuedNames) -> Result<(), String> {
        let unless = |is_right: bool, rule: &str| match is_right {
            true => Ok(()),
            false => Err(format!("`{path}` {rule}")),
        };
        let is_plain = |value: &Value| !value.is_object() && !value.is_array();
        let shown = || text::headline(&text::of_value(value), 60);
        match (self, value) {
            (Any, _) | (_, Value::Null) => Ok(()),
            (Count, _) => {
                unless(value.as_u64().is_some_and(|count| count > 0), "must be 1 or more")
            }
            (Schema, _) => unless(
                !has_outside_ref(value),
                "has a `$ref` to another document, which may not be fetched",
            ),
            (Labels, Value::Object(fields)) => {
                unless(fields.values().all(is_plain), "may hold only plain values")
            }
            (OneOf(names), _) if is_plain(value) && is_among(&text::of_value(value), names) => {
                Ok(())
            }
            (OneOf(_), _) => Err(closed(&format!("`{path}` of `{}`", shown()))),
            (File, _) => unless(
                value.as_str().and_then(Attachment::parse).is_some(),
                &format!(
                    "must hold the file itself, in base64: the provider may not fetch `{}`",
                    shown()
                ),
            ),
            (Id, _) => unless(
                value.as_str().is_some_and(|id| issued.has_id(id)),
                &format!("names `{}`, which was not given to this task", shown()),
            ),
            (Fields(named) | Turn(named), Value::Object(fields)) => {
                fields.iter().filter(|(_, field)| !field.is_null()).try_for_each(|(name, field)| {
                    let path =
                        if path.is_empty() { name.clone() } else { format!("{path}.{name}") };
                    match find(named, name) {
                        Some(shape) => shape.check(field, &path, issued),
                        None if matches!(self, Turn(_)) && issued.has_field(name) => Ok(()),
                        None => Err(closed(&format!("the field `{path}`"))),
                    }
                })
            }
            (Tagged(named), Value::Object(fields)) => {
                let kind = fields.get("type").filter(|kind| !kind.is_null()).map(text::of_value);
                let shape = kind
                    .as_ref()
                    .map_or(named.first().map(|first| first.1), |kind| find(named, kind));
                let refusal =
                    || closed(&format!("`{path}` of type `{}`", kind.unwrap_or_default()));
                shape.ok_or_else(refusal)?.check(value, path, issued)
            }
            (List(shape), Value::Array(items)) => {
                items.iter().try_for_each(|item| shape.check(item, &format!("{path}[]"), issued))
            }
            (TextOr(_), _) if is_plain(value) => Ok(()),
            (TextOr(shape), _) => shape.check(value, path, issued),
            (List(_), _) => unless(false, "must be a list"),
            (Labels | Fields(_) | Turn(_) | Tagged(_), _) => {
                unless(false, &format!("must be an object, and is `{}`", shown()))
            }
        }
    }
}

fn find(named: Named, name: &str) -> Option<&'static Shape> {
    named.iter().find(|(names, _)| is_among(name, names)).map(|(_, shape)| *shape)
}

fn is_among(name: &str, names: &str) -> bool {
    names.split(' ').any(|listed| match listed.strip_suffix('*') {
        Some(start) => name.starts_with(start),
        None => name == listed,
    })
}

fn has_outside_ref(value: &Value) -> bool {
    let is_outside = value["$ref"].as_str().is_some_and(|target| !target.starts_with('#'));
    let fields = value.as_object().into_iter().flat_map(|fields| fields.values());
    is_outside || fields.chain(items(value)).any(has_outside_ref)
}

fn closed(what: &str) -> String {
    format!(
        "{} is not allowed from a sandbox: only what is known to keep a harness from the web, \
         other models and other tasks' data is passed on",
        text::headline(what, 200)
    )
}
