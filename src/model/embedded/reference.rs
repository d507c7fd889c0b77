//! The model against the same architecture in plain candle operations, which
//! share none of our kernels, paging or batching.

use candle_core::{DType, Device, Tensor};
use candle_nn::ops::{rms_norm, softmax_last_dim};
use candle_nn::rotary_emb::rope;
use metaharness_inference::{KvCache, TokenChunk};

use super::fixture::{ALPHABET, TinyModel};

/// The logits after every token.
fn reference(model: &TinyModel, tokens: &[u32]) -> candle_core::Result<Vec<Vec<f32>>> {
    let (length, cpu) = (tokens.len(), &Device::Cpu);
    let weight = |name: &str| model.tensors[&format!("{name}.weight")].to_dtype(DType::F32);
    let linear = |x: &Tensor, name: &str| x.matmul(&weight(name)?.t()?);
    let norm = |x: &Tensor, name: &str| rms_norm(x, &weight(name)?, 1e-6);

    let positions = Tensor::arange(0.0, length as f32, cpu)?.unsqueeze(1)?;
    let angles = positions.matmul(&Tensor::new(&[[1f32, 0.01]], cpu)?)?;
    let rotate = |x: Tensor| rope(&x, &angles.cos()?, &angles.sin()?);
    let mask = Tensor::tril2(length, DType::F32, cpu)?.log()?;
    let groups = Tensor::new(&[0u32, 0, 1, 1], cpu)?;

    let mut x = weight("model.embed_tokens")?.embedding(&Tensor::new(tokens, cpu)?)?;
    for layer in 0..2 {
        let part = |name| format!("model.layers.{layer}.{name}");
        let normed = norm(&x, &part("input_layernorm"))?;
        let heads = |name| {
            let heads = linear(&normed, &part(name))?.reshape((1, length, (), 4))?;
            heads.transpose(1, 2)?.contiguous()
        };
        let queries = rotate(heads("self_attn.q_proj")?)?;
        let keys = rotate(heads("self_attn.k_proj")?)?.index_select(&groups, 1)?;
        let values = heads("self_attn.v_proj")?.index_select(&groups, 1)?;
        let scores = (queries.matmul(&keys.t()?)? / 2.0)?.broadcast_add(&mask)?;
        let gathered = softmax_last_dim(&scores)?.matmul(&values)?;
        let gathered = gathered.transpose(1, 2)?.reshape((length, ()))?;
        x = (x + linear(&gathered, &part("self_attn.o_proj"))?)?;

        let normed = norm(&x, &part("post_attention_layernorm"))?;
        let gate = linear(&normed, &part("mlp.gate_proj"))?.silu()?;
        let gated = (gate * linear(&normed, &part("mlp.up_proj"))?)?;
        x = (x + linear(&gated, &part("mlp.down_proj"))?)?;
    }
    linear(&norm(&x, "model.norm")?, "lm_head")?.to_vec2()
}

#[test]
fn chunks_across_pages_match_plain_candle() {
    let model = TinyModel::new();
    let mut random = fastrand::Rng::with_seed(0);
    let tokens: Vec<_> = (0..140).map(|_| random.u32(..ALPHABET.len() as u32)).collect();
    let expected = reference(&model, &tokens).unwrap();

    let llama = model.llama();
    let mut cache = KvCache::new(llama.config());
    for end in [1, 63, 64, 65, 140] {
        let states = llama.read(&mut [TokenChunk {
            tokens: &tokens[cache.tokens().len()..end],
            cache: &mut cache,
        }]);
        let logits = llama.predict(&states).concat();
        assert_eq!(logits.len(), ALPHABET.len());
        for (ours, theirs) in logits.iter().zip(&expected[end - 1]) {
            assert!((ours - theirs).abs() < 1e-4, "{ours} != {theirs} at {end}");
        }
    }
}
