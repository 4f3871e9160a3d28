include: longbench_pro.yaml
task: longbench_pro_thinking
doc_to_text: !function lbmetrics.integrations.lm_eval._thinking_prompt
generation_kwargs:
  until: []
  do_sample: true
  temperature: 1.0
  max_gen_toks: 8192
