//! Messages to tokens, by the model's own chat template, and tokens to text.

use std::path::Path;

use metaharness_inference::LlamaConfig;
use minijinja::syntax::SyntaxConfig;
use minijinja::{Environment, ErrorKind, Value, context};
use serde::Deserialize;
use tokenizers::Tokenizer;

use super::unreadable;
use crate::error::{Error, ErrorContext, Result};

/// Has no extension, since one like `.html` would turn escaping on.
const TEMPLATE: &str = "chat";

/// The parts of `tokenizer_config.json` that chat needs.
#[derive(Debug, Deserialize)]
pub struct TokenizerConfig {
    chat_template: Option<ChatTemplates>,
    bos_token: Option<SpecialToken>,
    eos_token: Option<SpecialToken>,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum ChatTemplates {
    One(String),
    Named(Vec<NamedTemplate>),
}

#[derive(Debug, Deserialize)]
struct NamedTemplate {
    name: String,
    template: String,
}

#[derive(Debug, Deserialize)]
#[serde(untagged)]
enum SpecialToken {
    Text(String),
    Detailed { content: String },
}

impl TokenizerConfig {
    /// The chat template, unless the model keeps it in a file of its own.
    pub fn template(&self) -> Option<&str> {
        match self.chat_template.as_ref()? {
            ChatTemplates::One(template) => Some(template),
            ChatTemplates::Named(templates) => templates
                .iter()
                .find(|named| named.name == "default")
                .map(|named| named.template.as_str()),
        }
    }
}

impl SpecialToken {
    fn text(&self) -> &str {
        let (Self::Text(text) | Self::Detailed { content: text }) = self;
        text
    }
}

/// How one model reads and writes.
pub struct ChatTokenizer {
    tokenizer: Tokenizer,
    templates: Environment<'static>,
    end_tokens: Vec<u32>,
}

impl ChatTokenizer {
    /// Reads the `tokenizer.json` at `path`, and compiles the template.
    pub fn load(
        path: &Path,
        template: String,
        settings: &TokenizerConfig,
        config: &LlamaConfig,
    ) -> Result<ChatTokenizer> {
        let mut tokenizer = Tokenizer::from_file(path).map_err(|cause| unreadable(path, cause))?;
        // Left on from training, these would silently cut or pad a prompt.
        tokenizer
            .with_padding(None)
            .with_truncation(None)
            .map_err(|cause| unreadable(path, cause))?;
        let highest = tokenizer.get_vocab(true).into_values().max();
        if highest.is_some_and(|token| token as usize >= config.vocabulary) {
            return Err(unreadable(path, "it has more tokens than the model"));
        }

        let start = settings.bos_token.as_ref().map(SpecialToken::text);
        let end = settings.eos_token.as_ref().map(SpecialToken::text);
        let mut templates = compile(template).or_input("cannot use the model's chat template")?;
        templates.add_global("bos_token", start.unwrap_or_default());
        templates.add_global("eos_token", end.unwrap_or_default());

        // A model tuned for chat often names its end of turn in only one file.
        let mut end_tokens = config.end_tokens.clone();
        end_tokens.extend(end.and_then(|text| tokenizer.token_to_id(text)));
        Ok(ChatTokenizer { tokenizer, templates, end_tokens })
    }

    /// The tokens of a conversation, up to where the assistant starts to
    /// speak. There is at least one.
    pub fn encode(&self, messages: &[(String, String)]) -> Result<Vec<u32>> {
        let messages: Value =
            messages.iter().map(|(role, content)| context! { role, content }).collect();
        let text = self
            .templates
            .get_template(TEMPLATE)
            .and_then(|chat| chat.render(context! { messages, add_generation_prompt => true }))
            .or_input("the model's chat template rejects these messages")?;
        // The template has already written the special tokens.
        let encoding = self
            .tokenizer
            .encode_fast(text, false)
            .map_err(|cause| Error::Fault(format!("cannot tokenize a prompt: {cause}")))?;
        match encoding.get_ids() {
            [] => Err(Error::Input("the prompt is empty; send a message".into())),
            tokens => Ok(tokens.to_vec()),
        }
    }

    /// The text of a reply, without special tokens.
    pub fn decode(&self, tokens: &[u32]) -> Result<String> {
        self.tokenizer
            .decode(tokens, true)
            .map_err(|cause| Error::Fault(format!("cannot decode the model's reply: {cause}")))
    }

    pub fn ends_turn(&self, token: u32) -> bool {
        self.end_tokens.contains(&token)
    }
}

/// Sets Jinja up as `transformers` does, which is what templates are written for.
fn compile(template: String) -> Result<Environment<'static>, minijinja::Error> {
    let mut templates = Environment::new();
    templates.set_syntax(SyntaxConfig::builder().trim_blocks(true).lstrip_blocks(true).build()?);
    templates.add_function("raise_exception", |message: String| {
        Err::<Value, _>(minijinja::Error::new(ErrorKind::InvalidOperation, message))
    });
    templates.add_template_owned(TEMPLATE, template)?;
    Ok(templates)
}
