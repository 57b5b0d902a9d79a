(** * Events that each follow one other form a line
    Not trusted. This is why the draws from a counter, and the holders of a lock, take turns. *)
From Coq Require Import Arith Lia Relation_Operators.

Section Succession.
Variables (member : nat -> Prop) (follows : nat -> option nat -> Prop).
Hypothesis each_follows : forall r, member r -> exists before, follows r before.
Hypothesis follows_earlier : forall r p, member r -> follows r (Some p) -> member p /\ p < r.
Hypothesis one_follower : forall r s before, member r -> member s -> follows r before -> follows s before -> r = s.

Let next (p r : nat) : Prop := member r /\ follows r (Some p).

Lemma first_of_line {r : nat} : member r -> exists first, first <= r /\ member first /\ follows first None.
Proof.
  induction r as [r IH] using lt_wf_ind. intros listed.
  destruct (each_follows r listed) as [[p|] following]; [|now exists r].
  destruct (follows_earlier r p listed following) as [p_listed earlier].
  destruct (IH p earlier p_listed) as (first & early & rest).
  exists first. split; [lia|exact rest].
Qed.

Lemma first_step {p r : nat} : clos_trans nat next p r -> exists s, p < s <= r /\ next p s.
Proof.
  induction 1 as [p r step|p q r _ (s & early & step) _ (s' & later & _)]; [exists r|exists s]; (split; [|exact step]);
    [|lia].
  destruct (follows_earlier r p); (apply step || lia).
Qed.

Theorem in_line {p r : nat} : member p -> member r -> p < r -> clos_trans nat next p r.
Proof.
  revert p. induction r as [r IH] using lt_wf_ind. intros p p_listed listed earlier.
  destruct (each_follows r listed) as [[q|] following].
  - destruct (follows_earlier r q listed following) as [q_listed before].
    assert (last : clos_trans nat next q r) by now apply t_step.
    destruct (lt_eq_lt_dec p q) as [[sooner| ->]|later]; [eauto using t_trans|exact last|].
    destruct (first_step (IH p earlier q q_listed p_listed later)) as (s & early & s_listed & again).
    pose proof (one_follower r s _ listed s_listed following again). lia.
  - destruct (first_of_line p_listed) as (s & early & s_listed & again).
    pose proof (one_follower r s _ listed s_listed following again). lia.
Qed.
End Succession.
