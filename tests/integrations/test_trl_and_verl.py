import pytest
from support import needs, recipe, run_recipe

from lbmetrics.integrations import verl

trl, transformers, tokenizers, datasets = map(needs, ("trl", "transformers", "tokenizers", "datasets"))
loader, omegaconf = needs("verl.trainer.ppo.reward"), needs("omegaconf")


def test_one_grpo_step(tmp_path):
    transformers.set_seed(0)
    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"<end>": 0, "A": 1, "B": 2, "?": 3}, unk_token="?"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="<end>", pad_token="<end>")
    shape = transformers.GPT2Config(vocab_size=4, n_embd=8, n_layer=1, n_head=1, eos_token_id=0, bos_token_id=0)
    model = transformers.GPT2LMHeadModel(shape)
    before = model.lm_head.weight.detach().clone()
    config = trl.GRPOConfig(
        str(tmp_path), max_steps=1, num_generations=16, per_device_train_batch_size=16, max_completion_length=1,
        learning_rate=0.1, logging_steps=1, use_cpu=True, bf16=False, report_to=[], save_strategy="no",
    )  # fmt: skip
    dataset = datasets.Dataset.from_list([{"prompt": "?", "answer": ["A"], "secondary_task": "T3.1", "language": "en"}])
    trainer = run_recipe("TRL", model=model, tokenizer=tokenizer, config=config, dataset=dataset)["trainer"]
    trainer.train()
    assert 0 < trainer.state.log_history[0]["rewards/reward/mean"] < 1
    assert not model.lm_head.weight.equal(before)


@pytest.mark.parametrize("path", [None, verl.__file__])
def test_verls_loader(path):
    config = omegaconf.OmegaConf.create(recipe("verl", "yaml"))
    config.reward.custom_reward_function.path = path or config.reward.custom_reward_function.path
    reward = loader.get_custom_reward_fn(config)
    assert reward(data_source="T5.1", solution_str="**[Answer]**\n- a", ground_truth=["a"], extra_info={})["score"] == 1
