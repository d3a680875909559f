-- A merge that writes all columns at once has buffers for each of them, which for these tables come to about 400 MB.
-- A vertical merge writes one column at a time.
ALTER TABLE reflection_rows MODIFY SETTING vertical_merge_algorithm_min_rows_to_activate = 1;

ALTER TABLE score_rows MODIFY SETTING vertical_merge_algorithm_min_rows_to_activate = 1;
