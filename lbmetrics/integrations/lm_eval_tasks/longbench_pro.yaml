task: longbench_pro
custom_dataset: !function lbmetrics.integrations.lm_eval._load_pro
test_split: test
output_type: generate_until
doc_to_text: !function lbmetrics.integrations.lm_eval._prompt
doc_to_target: "{{answer | join('\n')}}"
process_results: !function lbmetrics.integrations.lm_eval._process_repeats
repeats: 3
filter_list:
  - name: none  # the default filter's name, so that results stay under "score,none"
    filter:
      - function: take_first_k
        k: 3
generation_kwargs:
  until: []
  do_sample: true
  temperature: 1.0
  max_gen_toks: 1024
metric_list:
  - metric: score
    aggregation: mean
    higher_is_better: true
  - {metric: score_1, aggregation: mean, higher_is_better: true}
  - {metric: score_2, aggregation: mean, higher_is_better: true}
  - {metric: score_3, aggregation: mean, higher_is_better: true}
metadata:
  version: 2
