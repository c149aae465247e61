from adrwatch.core.post import Batch, Deletion, Post, UnreadableRecord


def test_a_batch_is_split_by_record_count_and_text_length_with_deletions_first():
    posts = [Post(text="a" * length) for length in (1, 1, 60, 60, 1)]
    batch = Batch(posts, [Deletion(id="1")], [UnreadableRecord(b"", "Invalid", "test")] * 3)
    parts = list(batch.split_records(max_count=3, max_chars=100))
    assert [len(part) for part in parts] == [3, 2, 3, 1]
    assert parts[0].deletions == batch.deletions
    merged = Batch()
    for part in parts:
        merged.add_batch(part)
    assert merged == batch
    assert list(batch.split_records(max_count=9, max_chars=123)) == [batch]
