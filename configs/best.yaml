# A Hub encoder, fine-tuned. configs/training.yaml explains the `training` keys.
model:
  encoder: transformer
  backbone: auto              # the MiniLM that suits the texts and the hardware; or any Hub encoder or folder
  head: softmax               # or decoder, which spells tags word by word
  attention_size: 64
  decoder_size: 128           # used by the decoder head only
  dropout: 0.1                # before the output layer
  logit_scale: 20.0           # logits are cosines times this
  max_tokens: 128
keywords:
  max_tags: 20000             # only the commonest tags are learnt
  sampled_tags: 8192          # a step weighs its own tags and this many others, so more tags cost little; 0 is all
  encoder_learning_rate: 2.0e-4
  frozen_share: 0.0           # the share of the backbone's layers, from the bottom, that stay as they are
  keep_start: 1000            # at the end the backbone moves back toward its start, by this / (this + documents)
  sampling_decay: 0.0         # the decoder's scheduled sampling; 0 is off
  topic_pull: 10.0            # how hard a document is pulled toward the wider topic of its tags; 0 is off
  topic_steps: 8              # how wide: the longest walk among tags that occur together
training:
  epochs: 2
  min_steps: 60
  batch_size: 64
  learning_rate: 1.0e-3       # of the attention and the head
  warmup: 0.1
  max_grad_norm: 1.0
  mixed_precision: auto
