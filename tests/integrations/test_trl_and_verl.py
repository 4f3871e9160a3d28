import asyncio

import numpy as np
import pytest
from support import needs, recipe, run_recipe

from lbmetrics.integrations import verl

trl, transformers, tokenizers, datasets = map(needs, ("trl", "transformers", "tokenizers", "datasets"))
loader, omegaconf = needs("verl.trainer.ppo.reward"), needs("omegaconf")


def tiny_set_up(tmp_path, *other_rows):
    transformers.set_seed(0)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<end>": 0, "A": 1, "B": 2, "?": 3}, unk_token="?"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", pad_token="<end>")
    shape = transformers.GPT2Config(vocab_size=4, n_embd=8, n_layer=1, n_head=1, eos_token_id=0, bos_token_id=0)
    model = transformers.GPT2LMHeadModel(shape)
    rows = [{"prompt": "?", "answer": ["A"], "secondary_task": "T3.1", "language": "en"}, *other_rows]
    config = trl.GRPOConfig(
        str(tmp_path), max_steps=1, num_generations=16, per_device_train_batch_size=16 * len(rows),
        max_completion_length=1,
        learning_rate=0.1, logging_steps=1, use_cpu=True, bf16=False, report_to=[], save_strategy="no",
    )  # fmt: skip
    return {"model": model, "tokenizer": tokenizer, "config": config, "dataset": datasets.Dataset.from_list(rows)}


def test_one_grpo_step(tmp_path):
    names = tiny_set_up(tmp_path)
    before = names["model"].lm_head.weight.detach().clone()
    trainer = run_recipe("TRL", **names)["trainer"]
    trainer.train()
    assert 0 < trainer.state.log_history[0]["rewards/longbench_reward/mean"] < 1
    assert not names["model"].lm_head.weight.equal(before)


def test_a_step_on_mixed_data_with_a_format_reward_logs_the_shares(tmp_path):
    def math_reward(secondary_task, **columns):
        return [None if task else 1.0 for task in secondary_task]

    names = tiny_set_up(tmp_path, {"prompt": "?", "answer": None, "secondary_task": None, "language": None})
    names["config"].reward_weights = [1.0, 0.1, 1.0]
    exec(recipe("Mixed data", "python"), names := {**names, "math_reward": math_reward})
    exec(recipe("TRL", "python").replace("[longbench]", "reward_funcs"), names)
    names["trainer"].train()
    log = names["trainer"].state.log_history[0]
    assert 0 < log["rewards/longbench_reward/mean"] < 1
    assert log["rewards/longbench_format/mean"] == log["longbench_reward/unfinished"] == 0
    assert log["longbench_reward/unmarked"] + log["longbench_reward/blank"] == 1


def test_verls_reward_manager_on_mixed_data():
    torch, protocol = needs("torch"), needs("verl.protocol")
    managers, metrics = needs("verl.experimental.reward_loop.reward_manager"), needs("verl.trainer.ppo.metric_utils")
    config = omegaconf.OmegaConf.merge(*(omegaconf.OmegaConf.create(recipe(h, "yaml")) for h in ("verl", "Mixed data")))
    config.reward.custom_reward_function.reward_kwargs.stop = ["END"]

    class Tokenizer:
        def decode(self, ids, skip_special_tokens):
            return "".join(map(chr, ids))

    async def scored(source, reply, gold, info):
        ids = torch.tensor([list(map(ord, reply))])
        row = {"data_source": source, "reward_model": {"ground_truth": gold}, "extra_info": info}
        data = protocol.DataProto.from_dict(
            {"responses": ids, "attention_mask": torch.ones_like(ids)},
            {name: np.array([value], dtype=object) for name, value in row.items()},
        )
        manager = managers.get_reward_manager_cls("naive")(config, Tokenizer(), loader.get_custom_reward_fn(config))
        return (await manager.run_single(data))["reward_extra_info"]

    mode = {"reward_mode": "T5.1 Full-Sentence Citation Alignment"}
    ours = asyncio.run(scored("longbench_pro", "so</think>[Answer]\n3\nEND\n4", '{"doc_ids": [3]}', mode))
    unfinished = asyncio.run(scored("longbench_pro", "[Answer]\n3", '{"doc_ids": [3]}', mode))
    theirs = asyncio.run(scored("openai/gsm8k", "#### 7", "7", {}))
    assert (ours["score"], unfinished["score"], theirs["score"]) == (1, 0, 1)
    columns = {key: [row[key] for row in (ours, unfinished, theirs)] for key in ours}
    logged = metrics.process_validation_metrics(["pro", "pro", "math"], ["a", "b", "c"], columns)
    assert logged["pro"]["unfinished"]["mean@1"] == 0.5


@pytest.mark.parametrize("path", [None, verl.__file__])
def test_verls_loader(path):
    config = omegaconf.OmegaConf.create(recipe("verl", "yaml"))
    config.reward.custom_reward_function.path = path or config.reward.custom_reward_function.path
    reward = loader.get_custom_reward_fn(config)
    row = {"data_source": "T5.1", "ground_truth": ["a"], "extra_info": {}}
    # The recipe sets starts_in_reasoning, so a reply has no answer until it ends its reasoning.
    assert reward(solution_str="It is a.</think>**[Answer]**\n- a", **row)["score"] == 1
    assert reward(solution_str="**[Answer]**\n- a", **row)["score"] == 0
