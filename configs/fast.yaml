# A static token table, distilled from a Hub encoder and then trained. configs/training.yaml explains `training`.
model:
  encoder: static
  backbone: auto              # English or multilingual MiniLM, as the texts need; or any Hub encoder or folder
  head: softmax               # or decoder, which spells tags word by word
  hidden_size: 256            # at most the backbone's width
  attention_size: 32
  decoder_size: 64            # used by the decoder head only
  dropout: 0.3                # before the output layer
  logit_scale: 18.0           # logits are cosines times this
  max_tokens: 256
keywords:
  max_tags: 20000             # only the commonest tags are learnt
  sampled_tags: 2048          # a step weighs its own tags and this many others, so more tags cost little; 0 is all
  encoder_learning_rate: 5.0e-2
  sampling_decay: 0.0         # the decoder's scheduled sampling; 0 is off
  topic_pull: 3.0             # how hard a document is pulled toward the wider topic of its tags; 0 is off
  topic_steps: 8              # how wide: the longest walk among tags that occur together
training:
  epochs: 4
  min_steps: 100
  batch_size: 256
  learning_rate: 3.0e-3       # of the attention and the head
  mixed_precision: auto
