from fleetmem import shapes

TURN = [
    {"role": "user", "content": "I moved to Lisbon last week."},
    {"role": "assistant", "content": "How is the new flat?"},
]


def test_a_captured_turn_is_an_episode_that_recall_finds(client):
    saved = client.capture(TURN, subject="dana")
    assert shapes.Captured.__required_keys__ <= saved.keys()
    [found] = client.recall("Lisbon", about="dana")["results"]
    assert (saved["episodes"], saved["memories"], found["episode"]) == ([found["id"]], [], True)


def test_a_confined_client_captures_for_its_own_subject(client):
    dana, bob = client.using(about="dana"), client.using(about="bob")
    [episode] = dana.capture(TURN)["episodes"]
    assert [found["id"] for found in dana.recall("Lisbon")["results"]] == [episode]
    assert bob.recall("Lisbon")["results"] == []
