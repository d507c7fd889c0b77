//! The shape of a model.

/// A Llama model that we can run. No size is zero.
#[derive(Debug, Clone)]
pub struct LlamaConfig {
    pub vocabulary: usize,
    /// How many tokens a prompt and its reply may have together.
    pub window: usize,
    pub layers: usize,
    /// The width of a token's state between layers.
    pub hidden: usize,
    /// Its width inside the feed-forward block.
    pub intermediate: usize,
    pub heads: AttentionHeads,
    pub norm_epsilon: f32,
    /// Radians per position, for each pair of a head's dimensions.
    pub frequencies: Vec<f32>,
    /// The embedding table doubles as the output layer.
    pub tied_embeddings: bool,
    pub end_tokens: Vec<u32>,
}

/// The shape of attention.
#[derive(Debug, Clone, Copy)]
pub struct AttentionHeads {
    pub query: usize,
    /// Divides `query`: a group of query heads shares one key and value head.
    pub key_value: usize,
    /// The dimensions of each head, an even number.
    pub size: usize,
}

/// A BERT encoder.
#[derive(Debug, Clone, Copy)]
pub struct BertConfig {
    pub vocabulary: usize,
    /// The most tokens in a text.
    pub window: usize,
    pub token_types: usize,
    pub layers: usize,
    pub hidden: usize,
    pub intermediate: usize,
    pub heads: usize,
    pub norm_epsilon: f32,
}
