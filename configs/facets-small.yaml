# A multi-facet model for sentences, from scratch and sized for a CPU. configs/training.yaml explains `training`.
model:
  num_facets: 10
  hidden_size: 128
  intermediate_size: 256
  num_attention_heads: 2
  encoder_layers: 1
  decoder_layers: 1
  decoder_attends_to_encoder: true
  dropout: 0.0                # slow on a CPU, and one pass over a large corpus does not overfit
  decoder_dropout: 0.0
  train_word_inputs: false    # give the encoder a trainable copy of the word vectors
  point_at_words: true        # start each facet from a word, and keep the facets on different words
  related_words: 32           # besides the text's own words, a facet may point at this many common ones near the text
  max_tokens: 128             # in use, a longer text is cut
  encoder_share: 0.5          # of the default similarity: the cosine of the encoder's own vectors, if it had a teacher
  word_share: 0.4             # and how well the important words match, less for phrases. The facets have the rest
  sums_importance: false      # a word's importance adds up its cosines with the facets, in place of taking the best
word_space:
  # A Hub encoder to distil, a GloVe or word2vec file, `corpus` to train with gensim, or a multi-facet model's folder
  source: auto                # English or multilingual MiniLM, as the texts need
  dim: 256                    # a file's or a model's vectors keep their own width
  max_words: 50000
  min_count: 2                # rarer words are neither distilled nor trained; nor is any that under six documents hold
  lowercase: true
  whitening: 0.5              # of a distilled space: 1 gives every direction the same variance, and 0 leaves it
  centred: true               # take the mean word from distilled or trained vectors
contexts:
  unit: sentence              # a sentence predicts its two neighbours; a phrase, five tokens on each side
  max_tokens: 49              # a longer sentence is dropped from training; a longer phrase keeps its end
  max_targets: 30
  max_sentences: 100000       # train on random whole documents up to this many sentences; 0 sets no limit
  lone_sentences: false       # a document's only sentence predicts its own words, in place of being left out
loss:
  name: nnsc                  # or kmeans
  sparsity: 0.2               # lambda
  sparsity_warmup_steps: 0    # lambda rises over these updates; without the pointer, facets need that to start learning
  # The weights of five terms that are not in Chang et al. The context's own weight is 1.
  own_words: 0.1              # rebuild the text's own words too
  gist: 0.05                  # let a mix of the facets rebuild the whole text's vector
  relevance: 0.1              # keep every facet near some word of the context
  diversity: 0.3              # keep the facets apart
  teacher: 1.0                # where the word space is distilled: give each text the vector that its encoder gives
training:
  epochs: 1
  min_steps: 200
  batch_size: 128
  learning_rate: 3.0e-3
  warmup: 0.03
  max_grad_norm: 1.0
  mixed_precision: auto
  eval_steps: 500
  patience: 0
