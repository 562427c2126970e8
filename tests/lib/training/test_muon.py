import copy

import pytest
import torch
from torch import nn

from course_lib.nn.transformer import film
from course_lib.training.devices import compile_in_place
from course_lib.training.muon import Muon, orthogonalised


@pytest.mark.parametrize("shape", [(3, 8, 20), (3, 20, 8)])
def test_every_singular_value_is_taken_to_about_one(shape):
    torch.manual_seed(0)
    values = torch.linalg.svdvals(orthogonalised(100 * torch.randn(shape), torch.float32))
    assert values.min() > 0.6 and values.max() < 1.25


@pytest.mark.skipif(not hasattr(torch.optim, "Muon"), reason="this torch has no Muon to compare with")
def test_matrices_move_as_under_torchs_muon_and_the_rest_as_under_adamw():
    torch.manual_seed(0)
    ours, options = nn.Linear(6, 4), {"lr": 0.01, "weight_decay": 0.1}
    theirs = copy.deepcopy(ours)
    optimisers = [
        Muon(list(ours.parameters()), [ours.weight], torch.float32, **options),
        torch.optim.Muon([theirs.weight], adjust_lr_fn="match_rms_adamw", **options),
        torch.optim.AdamW([theirs.bias], **options),
    ]
    for _ in range(5):
        for mine, other in zip(ours.parameters(), theirs.parameters(), strict=True):
            mine.grad = torch.randn_like(mine)
            other.grad = mine.grad.clone()
        for optimiser in optimisers:
            optimiser.step()
    torch.testing.assert_close(ours.state_dict(), theirs.state_dict(), atol=5e-4, rtol=0)


@pytest.mark.skipif(torch.__version__ < "2.8", reason="this torch cannot filter guards")
def test_a_module_that_calls_an_exercise_is_compiled_once(monkeypatch):
    class Filmed(nn.Module):
        def forward(self, x):
            return film(x, x[0], x[0])

    graphs, module, x = [], Filmed(), torch.ones(1, 1, 1)
    monkeypatch.setattr(
        "torch._inductor.compile_fx.compile_fx", lambda graph, *_, **__: graphs.append(graph) or graph.forward
    )
    compile_in_place(module)
    assert [module(x).item() for _ in range(3)] == [3, 3, 3] and len(graphs) == 1
