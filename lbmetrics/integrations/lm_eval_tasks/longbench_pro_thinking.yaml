include: longbench_pro.yaml
task: longbench_pro_thinking
doc_to_text: !function lbmetrics.integrations.lm_eval._thinking_prompt
generation_kwargs:
  until: []
  max_gen_toks: 32768
