# The published sizes and loss, for a GPU and a large corpus. configs/facets-small.yaml explains the keys.
# The word space of Chang et al. is cased GloVe 840B: pass that file as --word-space.
model:
  num_facets: 10
  hidden_size: 300
  intermediate_size: 1200
  num_attention_heads: 10
  encoder_layers: 5
  decoder_layers: 5
  decoder_attends_to_encoder: true
  dropout: 0.1
  decoder_dropout: 0.1
  train_word_inputs: true
  point_at_words: false
  related_words: 0
  max_tokens: 51
  encoder_share: 0.0
  word_share: 0.0
  sums_importance: true
word_space:
  source: auto
  dim: 300
  max_words: 200000
  min_count: 5                # 100 on the whole of Wikipedia
  lowercase: false
  whitening: 0.0
  centred: false
contexts:
  unit: sentence
  max_tokens: 49
  max_targets: 30
  max_sentences: 0
  lone_sentences: false
loss:
  name: nnsc
  sparsity: 0.4
  sparsity_warmup_steps: 2000
  own_words: 0.0
  gist: 0.0
  relevance: 0.0
  diversity: 0.0
  teacher: 0.0
training:
  epochs: 2
  min_steps: 200
  batch_size: 200
  learning_rate: 2.0e-4       # for Adam; the authors used plain SGD
  warmup: 0.03
  max_grad_norm: 0.25
  mixed_precision: auto
  eval_steps: 2000
  patience: 0
