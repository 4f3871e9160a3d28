# For models that think by themselves: the non-thinking prompt, with the thinking limit.
include: longbench_pro.yaml
task: longbench_pro_reasoning
generation_kwargs:
  until: []
  do_sample: true
  temperature: 1.0
  max_gen_toks: 8192
