task: longbench_pro
custom_dataset: !function lbmetrics.integrations.lm_eval._load_pro
test_split: test
output_type: generate_until
doc_to_text: !function lbmetrics.integrations.lm_eval._prompt
doc_to_target: "{{answer | join('\n')}}"
process_results: !function lbmetrics.integrations.lm_eval.process_results
generation_kwargs:
  until: []
  max_gen_toks: 1024
metric_list:
  - metric: score
    aggregation: mean
    higher_is_better: true
metadata:
  version: 1
