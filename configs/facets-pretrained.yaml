# A Hub encoder under the facet decoder. configs/facets-small.yaml explains the other keys.
backbone:
  name: auto                  # English or multilingual MiniLM, as the texts need
  learning_rate: 0.0          # 0 keeps it frozen; 2.0e-5 fine-tunes it, at three times the cost
model:
  num_facets: 10
  hidden_size: 128
  intermediate_size: 256
  num_attention_heads: 2
  encoder_layers: 0           # the backbone takes their place
  decoder_layers: 1
  decoder_attends_to_encoder: true
  dropout: 0.0
  decoder_dropout: 0.0
  train_word_inputs: false
  point_at_words: true
  related_words: 32
  max_tokens: 128
  encoder_share: 0.8          # benchmarks/facet_shares.py chose these two
  word_share: 0.1
  sums_importance: false
word_space:
  source: ""                  # empty: distil the backbone
  dim: 256
  max_words: 50000
  min_count: 2
  lowercase: true
  whitening: 0.5
  centred: true
contexts:
  unit: sentence
  max_tokens: 49
  max_targets: 30
  max_sentences: 30000
  lone_sentences: true
loss:
  name: nnsc
  sparsity: 0.2
  sparsity_warmup_steps: 0
  own_words: 0.1
  gist: 0.3
  relevance: 0.1
  diversity: 0.3
  teacher: 0.0
training:
  epochs: 1
  min_steps: 200
  batch_size: 64
  learning_rate: 3.0e-3
  warmup: 0.03
  max_grad_norm: 1.0
  mixed_precision: auto
  eval_steps: 500
  patience: 0
