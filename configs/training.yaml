# The training loop's settings, for both models. A preset replaces some, and your --config file replaces any.
training:
  seed: 0
  epochs: 5
  min_steps: 0            # a small corpus gets more epochs, until it has had this many updates; 0 if you set only `epochs`
  max_steps: 0            # stop after this many updates; 0 sets no limit
  batch_size: 64          # examples in one update, over all processes and accumulation steps together
  accumulation_steps: 1   # split each batch into this many passes, to save memory
  learning_rate: 1.0e-3
  schedule: linear        # linear (down to zero) or constant
  warmup: 0.05            # the share of the updates over which the rate rises
  adam_betas: [0.9, 0.999]
  adam_epsilon: 1.0e-8
  weight_decay: 0.0
  max_grad_norm: 0.0      # 0 turns clipping off
  mixed_precision: "no"   # no, bf16, fp16, or auto: bf16 where the hardware has it. `accelerate launch` can set it too
  eval_steps: 0           # measure the held-out loss this often; 0 means after each epoch
  patience: 2             # stop after this many measurements without a better one, and keep the best; 0 keeps the last
  checkpoint_seconds: 60.0
  trackers: []            # Accelerate's trackers, such as [tensorboard] or [wandb]. They write to OUT/logs
