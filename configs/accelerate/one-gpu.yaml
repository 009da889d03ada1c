# The first GPU. Untested on a GPU. Use fp16 on cards without bfloat16, such as the T4 and V100.
compute_environment: LOCAL_MACHINE
distributed_type: "NO"
use_cpu: false
gpu_ids: "0"
num_processes: 1
num_machines: 1
mixed_precision: bf16
