# A multi-facet model for phrases and single words. configs/facets-small.yaml explains the keys.
model:
  num_facets: 10
  hidden_size: 128
  intermediate_size: 256
  num_attention_heads: 2
  encoder_layers: 1
  decoder_layers: 1
  decoder_attends_to_encoder: true
  dropout: 0.0
  decoder_dropout: 0.0
  train_word_inputs: false
  point_at_words: true
  related_words: 64
  max_tokens: 32
  encoder_share: 0.3
  word_share: 0.0
  sums_importance: false
word_space:
  source: auto
  dim: 256
  max_words: 50000
  min_count: 2
  lowercase: true
  whitening: 0.0
  centred: true
contexts:
  unit: phrase
  max_tokens: 5
  max_targets: 10
  max_sentences: 30000
  lone_sentences: false
loss:
  name: nnsc
  sparsity: 0.2
  sparsity_warmup_steps: 0
  own_words: 0.0
  gist: 0.01
  relevance: 0.1
  diversity: 0.3
  teacher: 1.0
training:
  epochs: 1
  min_steps: 200
  batch_size: 256
  learning_rate: 3.0e-3
  warmup: 0.03
  max_grad_norm: 1.0
  mixed_precision: auto
  eval_steps: 500
  patience: 0
