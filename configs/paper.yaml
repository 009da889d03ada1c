# KeyGen2Vec as published, trained from scratch. It needs no download.
# "paper" marks what the paper states; the rest is our choice. configs/training.yaml explains the `training` keys.
model:
  encoder: bigru
  head: decoder               # paper: a GRU decoder with Bahdanau attention
  hidden_size: 200            # paper; 100 for each direction. Also the width of the word embeddings
  attention_size: 100
  decoder_size: 200
  dropout: 0.3                # on the word embeddings and before the output layer
  logit_scale: 0.0            # paper: plain W s + b
  max_tokens: 128
keywords:
  max_tags: 20000             # only the commonest tags are learnt
  encoder_learning_rate: 1.0e-3
  sampling_decay: 1000.0      # k of the inverse sigmoid that fades teacher forcing; the paper gives the shape only
training:
  epochs: 8
  min_steps: 600
  batch_size: 64
  learning_rate: 1.0e-3       # paper
  adam_betas: [0.9, 0.98]     # paper
  adam_epsilon: 1.0e-9        # paper
  schedule: constant
  warmup: 0.0
  max_grad_norm: 5.0
